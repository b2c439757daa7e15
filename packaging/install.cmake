# Runs at install time, since `cmake --install --prefix` and CPack choose the prefix only then.
# CMakeLists.txt sets cordon_packaging and cordon_bindir.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(bindir "${cordon_bindir}" ABSOLUTE BASE_DIR "${prefix}")
string(REPLACE "%" "%%" unit_bindir "${bindir}")

set(unit "${CMAKE_INSTALL_PREFIX}/lib/systemd/system/cordond.service")
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${cordon_packaging}/systemd/cordond.service.in" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")

# 0.1.0 had this among the defaults, from where it would be copied to /etc and record every login.
file(REMOVE "$ENV{DESTDIR}${prefix}/share/cordon/etc/attachments.d/workstation.toml")

# cordond reads /etc/cordon whatever the prefix, but an install to a private one must stay inside it.
# A folder that exists is left whole, so that a file which was removed from it does not come back.
if(prefix MATCHES "^/(usr(/local)?)?$")
  set(etc "$ENV{DESTDIR}/etc/cordon")
  foreach(entry cordond.toml attachments.d containers.d guardrails.d)
    if(EXISTS "${etc}/${entry}" OR IS_SYMLINK "${etc}/${entry}")
      message(STATUS "Keeping: ${etc}/${entry}")
    else()
      message(STATUS "Installing: ${etc}/${entry}")
      file(COPY "$ENV{DESTDIR}${prefix}/share/cordon/etc/${entry}" DESTINATION "${etc}" NO_SOURCE_PERMISSIONS)
    endif()
  endforeach()
endif()
