cmake_minimum_required(VERSION 3.22)
project(cordon VERSION 0.1.0 LANGUAGES CXX)

option(CORDON_TESTS "Define the tests (target cordon-tests)" OFF)
option(CORDON_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()
# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fstack-protector-strong
                    $<$<BOOL:${CORDON_WERROR}>:-Werror>)
add_compile_definitions(_GLIBCXX_ASSERTIONS CORDON_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed,-z,relro,-z,now)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.1)
pkg_check_modules(libcap REQUIRED IMPORTED_TARGET libcap)
pkg_check_modules(libmount REQUIRED IMPORTED_TARGET mount)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)

add_subdirectory(bpf)
add_subdirectory(userspace)
if(CORDON_TESTS)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
