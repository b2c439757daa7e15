find_package(GTest REQUIRED)

# The time goes into the code under test, so optimising the tests would only slow the build.
function(cordon_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM cordon-test-headers)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gtest_main GTest::gmock)
endfunction()
cordon_precompile(cordon-test-headers <gmock/gmock.h> <gtest/gtest.h> <nlohmann/json.hpp>)
target_compile_options(cordon-test-headers PRIVATE -O0 -fPIE)
target_link_libraries(cordon-test-headers PRIVATE GTest::gmock)

add_custom_target(cordon-tests)
add_subdirectory(unit)
add_subdirectory(kernel)
add_subdirectory(fuzz)
add_subdirectory(bench)
