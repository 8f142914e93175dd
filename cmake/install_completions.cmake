# Runs at install time, with `tunectl` and `datadir` set: the installed program is the one source of
# its completion scripts.

cmake_path(ABSOLUTE_PATH datadir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
set(bash_file bash-completion/completions/tunectl)
set(fish_file fish/vendor_completions.d/tunectl.fish)
set(zsh_file zsh/site-functions/_tunectl)
if(CMAKE_INSTALL_PREFIX MATCHES "(^|/)usr/?$" AND EXISTS /etc/debian_version)
  set(zsh_file zsh/vendor-completions/_tunectl)
endif()

foreach(shell IN ITEMS bash fish zsh)
  set(file "${datadir}/${${shell}_file}")
  cmake_path(GET file PARENT_PATH folder)
  file(INSTALL DESTINATION "${folder}" TYPE DIRECTORY FILES "")
  message(STATUS "Installing: $ENV{DESTDIR}${file}")
  execute_process(COMMAND "${tunectl}" completion ${shell} OUTPUT_FILE "$ENV{DESTDIR}${file}"
                  COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "$ENV{DESTDIR}${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${file}")
endforeach()
