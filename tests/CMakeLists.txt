find_package(GTest REQUIRED)

add_custom_target(cordon-tests)
add_subdirectory(unit)
add_subdirectory(kernel)
add_subdirectory(fuzz)
add_subdirectory(bench)
