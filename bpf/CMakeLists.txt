find_program(CORDON_CLANG NAMES clang-16 clang-17 clang-18 clang-19 clang-20 clang REQUIRED)
find_program(CORDON_BPFTOOL NAMES bpftool PATHS /usr/sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(architecture arm64)
else()
  set(architecture x86)
endif()

# BTF names each source file. A relative name keeps the checkout's path out of cordond, and clang still finds the lines.
file(RELATIVE_PATH way_to_sources ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/bpf)

file(GLOB headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/vmlinux/*.h)
foreach(name IN ITEMS cordon symbols)
  add_custom_command(
    OUTPUT ${name}.skel.h
    DEPENDS ${name}.bpf.c ${headers}
    # v3 has the atomic instructions. Hooks must declare arguments that they do not use.
    COMMAND ${CORDON_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter
            $<$<BOOL:${CORDON_WERROR}>:-Werror> -D__TARGET_ARCH_${architecture}
            -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=${way_to_sources}/.. -fdebug-compilation-dir=.
            -I${PROJECT_SOURCE_DIR}/vmlinux -I/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${name}-with-dwarf.o
    COMMAND ${CORDON_BPFTOOL} gen object ${name}.bpf.o ${name}-with-dwarf.o
    COMMAND ${CORDON_BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${name}.skel.h
    COMMAND_EXPAND_LISTS VERBATIM)
endforeach()
add_custom_target(cordon-skeleton DEPENDS cordon.skel.h symbols.skel.h)
