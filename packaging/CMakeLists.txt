find_program(CORDON_PYTHON python3 REQUIRED)
find_program(CORDON_LOWDOWN lowdown REQUIRED)

set(manuals cordon.1 cordon-policy.5 cordon-events.7 cordond.8)
file(GLOB sources CONFIGURE_DEPENDS completions/* ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(
  OUTPUT ${manuals} cordon.bash _cordon cordon.fish
  DEPENDS describe cordon cordond ${sources}
  COMMAND ${CORDON_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/describe $<TARGET_FILE:cordon> $<TARGET_FILE:cordond>
          ${CORDON_LOWDOWN} ${PROJECT_VERSION} ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CROSSCOMPILING_EMULATOR}
  VERBATIM)
add_custom_target(cordon-manuals ALL DEPENDS ${manuals})

set(made ${CMAKE_CURRENT_BINARY_DIR})
foreach(manual IN LISTS manuals)
  string(REGEX MATCH "[0-9]$" section ${manual})
  install(FILES ${made}/${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
install(FILES ${made}/cordon.bash DESTINATION share/bash-completion/completions RENAME cordon)
install(FILES ${made}/_cordon DESTINATION share/zsh/site-functions)
install(FILES ${made}/cordon.fish DESTINATION share/fish/vendor_completions.d)
install(FILES copyright TYPE DOC)
install(PROGRAMS cordon-setup TYPE SBIN)

# systemd looks in lib, whatever the architecture.
install(FILES systemd/cordond.socket systemd/cordond-bpffs.service DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME cordon.conf)
install(FILES systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME cordon.conf)

install(FILES cordond.toml DESTINATION share/cordon/etc)
install(DIRECTORY DESTINATION share/cordon/etc/attachments.d)
install(DIRECTORY DESTINATION share/cordon/etc/containers.d)
install(DIRECTORY DESTINATION share/cordon/etc/guardrails.d)
install(DIRECTORY examples rsyslog prometheus ${PROJECT_SOURCE_DIR}/schemas DESTINATION share/cordon)

install(CODE "set(cordon_packaging [[${CMAKE_CURRENT_SOURCE_DIR}]])")
install(CODE "set(cordon_bindir [[${CMAKE_INSTALL_BINDIR}]])")
install(SCRIPT install.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Cordon project <maintainers@cordon.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "file, network and socket policies for process trees")
set(CPACK_PACKAGE_DESCRIPTION
    "Cordon confines a command and all its children, such as a coding agent, with
BPF-LSM programs. It reports each refusal and keeps an audit record. It needs
Linux 6.1 or later, with bpf in the LSM list.")
# So that install.cmake sees the real prefix, and can stage /etc.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libpcre2-8-0, systemd | systemd-standalone-sysusers, systemd | systemd-standalone-tmpfiles")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles triggers postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
