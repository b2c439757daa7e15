add_executable(cordon-bench-recording recording.cpp)
target_link_libraries(cordon-bench-recording PRIVATE cordon-daemon cordon-report)
add_dependencies(cordon-tests cordon-bench-recording)
