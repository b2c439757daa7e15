find_package(rapidcheck REQUIRED)

cordon_test_program(cordon-unit-tests cordon::launch cordon::authoring cordon::daemon cordon::worker cordon::gateway
                    cordon::report cordon::git_guard cordon::oci rapidcheck)
add_dependencies(cordon-tests cordon-unit-tests cordon-worker cordon-gateway)
