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

add_library(cordon-fuzz OBJECT fuzz.cpp)
target_link_libraries(cordon-fuzz PUBLIC cordon::authoring cordon::audit cordon::gateway cordon::launch)
foreach(file IN LISTS targets)
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE cordon-fuzz)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
