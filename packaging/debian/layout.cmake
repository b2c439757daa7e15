# Runs on CPack's staged files, for what Debian wants otherwise than `cmake --install` leaves it.

set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(GLOB manuals "${share}/man/*/*")
execute_process(COMMAND gzip -9 --no-name ${manuals} COMMAND_ERROR_IS_FATAL ANY)
if(CPACK_CORDON_BUNDLE)
  execute_process(COMMAND "${CPACK_CORDON_BUNDLE}" "${CPACK_TEMPORARY_DIRECTORY}/usr" COMMAND_ERROR_IS_FATAL ANY)
endif()
