# CPack's settings for a package that brings its libraries along.

set(CPACK_CORDON_BUNDLE "${CMAKE_CURRENT_LIST_DIR}/../bundle")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS OFF)
string(REPLACE "libpcre2-8-0" "libc6 (>= 2.35)" CPACK_DEBIAN_PACKAGE_DEPENDS "${CPACK_DEBIAN_PACKAGE_DEPENDS}")
