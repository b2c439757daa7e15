cordon_test_program(cordon-kernel-tests cordon::compiler cordon::events PkgConfig::libbpf)
target_compile_definitions(cordon-kernel-tests PRIVATE CORDON_BPFTOOL="${CORDON_BPFTOOL}"
                           CORDON_BUILD="${PROJECT_BINARY_DIR}" CORDON_SERVERS="${PROJECT_BINARY_DIR}/servers"
                           CORDON_TEST_FILES="${CMAKE_CURRENT_SOURCE_DIR}")

# Static, because emulation makes dynamic linking slow and it is started hundreds of times.
file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.cpp)
add_executable(cordon-probe ${probe_sources})
target_link_libraries(cordon-probe PRIVATE Threads::Threads)
target_link_options(cordon-probe PRIVATE -static)

add_executable(cordon-sleep sleep/main.cpp)
target_link_options(cordon-sleep PRIVATE -static)

add_dependencies(cordon-tests cordon-kernel-tests cordon-probe cordon-sleep cordon cordon-runc cordond cordon-gateway cordon-worker cordon-git-guard libcordon)
