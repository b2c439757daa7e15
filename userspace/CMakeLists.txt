cordon_precompile(cordon-headers <future> <fmt/format.h>)

# Each folder is a target, so that the linker keeps the dependencies pointing one way.
function(cordon_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  get_filename_component(short ${name} NAME)
  add_library(cordon-${short}-code STATIC ${sources})
  add_library(cordon::${short} ALIAS cordon-${short}-code)
  target_link_libraries(cordon-${short}-code PUBLIC ${ARGN})
  target_precompile_headers(cordon-${short}-code REUSE_FROM cordon-headers)
endfunction()

# `cordon` starts once for each of an agent's commands, and loading libraries would be a quarter of that. So it links
# fmt, ncurses, libyaml, libcap and libstdc++ in, has its seccomp filter made beforehand, and opens libmount, libidn2,
# libm, libmd, PCRE2 and libsystemd only when it calls them.
cordon_folder(base Microsoft.GSL::GSL Boost::headers ${CMAKE_DL_LIBS})
set_source_files_properties(base/fmt_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(cordon-base-code SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>
                           PRIVATE ${libmount_INCLUDE_DIRS})
target_include_directories(cordon-base-code PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/bpf)

# Loading and resolving call each other, and the program that parses the presets needs both.
cordon_folder(policy/model cordon::base)
file(GLOB policy_sources CONFIGURE_DEPENDS policy/load/*.cpp policy/resolve/*.cpp)
add_library(cordon-policy-objects OBJECT ${policy_sources})
target_link_libraries(cordon-policy-objects PUBLIC cordon::model)
target_precompile_headers(cordon-policy-objects REUSE_FROM cordon-headers)
target_include_directories(cordon-policy-objects SYSTEM PUBLIC ${TOML_INCLUDE_DIR})
add_executable(cordon-embed-presets policy/load/embed/main.cpp)
target_link_libraries(cordon-embed-presets PRIVATE cordon-policy-objects)
set_target_properties(cordon-embed-presets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB preset_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/policies/*.toml)
add_custom_command(OUTPUT embedded_presets.cpp DEPENDS cordon-embed-presets ${preset_files}
                   COMMAND cordon-embed-presets embedded_presets.cpp ${preset_files} VERBATIM)
add_library(cordon-policy-code STATIC embedded_presets.cpp)
add_library(cordon::policy ALIAS cordon-policy-code)
target_link_libraries(cordon-policy-code PUBLIC cordon-policy-objects)

# cordond links these, and nothing that knows what a policy means.
cordon_folder(protocol cordon::base Boost::headers)
target_include_directories(cordon-protocol-code SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
# The first two are slow to compile. Only the launcher and the gateway call the last, and they have policy/model.
set_source_files_properties(protocol/messages.cpp protocol/messages_reading.cpp protocol/proxy_logins.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cordon_folder(host cordon::base ${CAP_LIBRARY})
cordon_folder(kernel cordon::protocol cordon::host PkgConfig::libbpf)
add_dependencies(cordon-kernel-code cordon-skeleton)
target_include_directories(cordon-kernel-code SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/bpf)
cordon_folder(daemon cordon::kernel PkgConfig::libsystemd Threads::Threads)

cordon_folder(policy/import cordon::policy nlohmann_json::nlohmann_json ${YAML_LIBRARY})
cordon_folder(compiler cordon::policy)
cordon_folder(events cordon::policy cordon::protocol nlohmann_json::nlohmann_json)
cordon_folder(secrets cordon::policy nlohmann_json::nlohmann_json)
cordon_folder(report cordon::events)
cordon_folder(audit cordon::events SQLite::SQLite3)
# For its one hash, libcrypto would add more than 1 MB to each worker.
cordon_folder(worker cordon::audit cordon::compiler cordon::host PkgConfig::libmd PkgConfig::libseccomp)
cordon_folder(gateway cordon::events cordon::secrets cordon::host OpenSSL::SSL PkgConfig::ldns PkgConfig::libnghttp2
              ZLIB::ZLIB PkgConfig::libseccomp Threads::Threads)
# Boost 1.74 does not know that clang has standard coroutines.
target_compile_definitions(cordon-gateway-code PUBLIC BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
# In a batch, GCC takes each source file for a header, and warns of its private types in coroutines. Nor does it
# see that Boost's operator new and delete for their frames belong together.
target_compile_options(cordon-gateway-code PUBLIC
                       "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;-Wno-mismatched-new-delete>")
cordon_folder(launch cordon::compiler cordon::events cordon::secrets cordon::host Threads::Threads)
add_executable(cordon-make-filter launch/command_filter/main.cpp)
target_link_libraries(cordon-make-filter PRIVATE cordon::base PkgConfig::libseccomp)
set_target_properties(cordon-make-filter PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT command_filter.cpp DEPENDS cordon-make-filter COMMAND cordon-make-filter command_filter.cpp)
target_sources(cordon-launch-code PRIVATE command_filter.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/command_filter.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cordon_folder(authoring cordon::import cordon::compiler cordon::events)
cordon_folder(cli cordon::launch cordon::authoring cordon::report CLI11::CLI11 ${NCURSES_LIBRARY} ${TERMINFO_LIBRARY})
set_source_files_properties(cli/watch/screen.cpp cli/math_on_demand.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Each file here is slow to compile by itself.
set_target_properties(cordon-import-code cordon-authoring-code cordon-gateway-code cordon-cli-code cordon-worker-code
                      PROPERTIES UNITY_BUILD_BATCH_SIZE 4)

cordon_folder(git_guard cordon::base)
cordon_folder(oci cordon::launch)

# The portable packages could not bring Debian 12's libstdc++.so along, since it needs glibc 2.36.
if(NOT CORDON_FUZZ AND NOT CORDON_SANITIZE)
  add_link_options(-static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()

function(cordon_program name folder)
  add_executable(${name} ${folder}/main.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE cordon::${folder} ${ARGN})
  if(CORDON_SANITIZE)
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/kernel/sanitized/reports.cpp)
  endif()
  install(TARGETS ${name})
endfunction()

cordon_program(cordon cli)
# Or the linker would have passed cli/math_on_demand.cpp by the time that it is needed.
target_link_options(cordon PRIVATE LINKER:--undefined=log10)
cordon_program(cordon-runc oci)
add_custom_command(TARGET cordon-runc POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink cordon-runc $<TARGET_FILE_DIR:cordon-runc>/cordon-crun)
install(FILES $<TARGET_FILE_DIR:cordon-runc>/cordon-crun TYPE BIN)
# It goes on a sandbox's PATH, so it has a folder to itself.
add_executable(cordon-git-guard git_guard/main.cpp)
target_link_libraries(cordon-git-guard PRIVATE cordon::git_guard)
set_target_properties(cordon-git-guard PROPERTIES OUTPUT_NAME git RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/cordon)
install(TARGETS cordon-git-guard DESTINATION libexec/cordon)
cordon_program(cordond daemon CLI11::CLI11)
target_compile_definitions(cordond PRIVATE CORDON_IS_DAEMON)  # for a sanitizer's options
# A confined gateway could not open these later, and the package's dependencies are read from here.
cordon_program(cordon-gateway gateway PkgConfig::libidn2)
cordon_program(cordon-worker worker PkgConfig::libmount PkgConfig::libidn2)
foreach(program IN ITEMS cordon-gateway cordon-worker)
  target_link_options(${program} PRIVATE LINKER:--no-as-needed)
endforeach()

if(NOT CORDON_FUZZ)
  add_subdirectory(library)
endif()
