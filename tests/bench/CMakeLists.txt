add_executable(cordon-bench-recording recording.cpp)
target_link_libraries(cordon-bench-recording PRIVATE cordon::daemon cordon::worker cordon::report)
add_dependencies(cordon-tests cordon-bench-recording)

add_executable(cordon-bench-compiling compiling.cpp)
target_link_libraries(cordon-bench-compiling PRIVATE cordon::worker)

add_executable(cordon-bench-empty-hooks empty_hooks.cpp)
target_link_libraries(cordon-bench-empty-hooks PRIVATE cordon::base PkgConfig::libbpf)

# Static, so that every sandbox can run it, and it starts in no time.
add_executable(cordon-bench-loops loops.cpp)
add_executable(cordon-bench-landlock landlock.cpp)
target_link_options(cordon-bench-loops PRIVATE -static)
target_link_options(cordon-bench-landlock PRIVATE -static)
add_dependencies(cordon-tests cordon-bench-compiling cordon-bench-empty-hooks cordon-bench-loops cordon-bench-landlock)
