file(GLOB targets CONFIGURE_DEPENDS *_fuzz.cpp)

if(NOT CORDON_FUZZ)
  # Never built: it gives scripts/lint their commands.
  add_library(cordon-fuzz-sources OBJECT fuzz.cpp ${targets})
  set_target_properties(cordon-fuzz-sources PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(cordon-fuzz-sources PRIVATE cordon::authoring cordon::audit cordon::gateway cordon::launch)
  return()
endif()

# It compares its own numbers rather than input, so tracing that would only slow it.
target_compile_options(cordon-compiler-code PRIVATE -fno-sanitize-coverage=trace-cmp)

# Optimising these with sanitizers would take longer than all the quick runs.
target_compile_options(cordon-protocol-code PRIVATE -O0)
set_target_properties(cordon-protocol-code PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

# Of the larger folders, only the parsers are built.
set(parsers audit/settings authoring/registries authoring/toml_edit gateway/dns/dns_message gateway/http/http_message
            gateway/http/graphql gateway/http/http_head gateway/secrets/answer_filter gateway/secrets/scrubber
            gateway/tls/client_hello secrets/stand_ins launch/git_index_format)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/userspace/\\0.cpp")
add_library(cordon-fuzzed-parsers STATIC ${parsers})
set_target_properties(cordon-fuzzed-parsers PROPERTIES UNITY_BUILD OFF)
target_link_libraries(cordon-fuzzed-parsers PUBLIC cordon::import cordon::compiler cordon::events OpenSSL::SSL PkgConfig::ldns
                      ZLIB::ZLIB)
target_compile_definitions(cordon-fuzzed-parsers PUBLIC $<TARGET_PROPERTY:cordon::gateway,INTERFACE_COMPILE_DEFINITIONS>)

add_library(cordon-fuzz OBJECT fuzz.cpp)
target_link_libraries(cordon-fuzz PUBLIC cordon-fuzzed-parsers)
foreach(file IN LISTS targets)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE cordon-fuzz)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
