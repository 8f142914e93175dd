# `cpack` in a build folder makes a .deb and a .tar.gz of what `cmake --install` installs.

install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
# Without what using them leaves in a checkout: above all, no secrets.
install(
  DIRECTORY deploy examples client/python
  DESTINATION ${CMAKE_INSTALL_DATADIR}/tunefleet
  USE_SOURCE_PERMISSIONS
  REGEX "/(secrets|build|__pycache__|\\.[^/]*)$" EXCLUDE
  REGEX "\\.(key|token|env|npy)$" EXCLUDE)

# systemd looks in lib, whatever the platform's folder for libraries. Nothing is enabled.
install(FILES deploy/systemd/tunefleet-agent.service deploy/systemd/tunefleet-server.service
        DESTINATION lib/systemd/system)
install(FILES deploy/systemd/tunefleet.conf DESTINATION lib/sysusers.d)

install(CODE "
  set(tunectl [[$<TARGET_FILE:tunectl>]])
  set(datadir [[${CMAKE_INSTALL_DATADIR}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/install_completions.cmake]])")

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS_PROGRAM dpkg-shlibdeps)
if(DPKG_SHLIBDEPS_PROGRAM)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The Tunefleet authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Tunefleet finds the fastest config of a GPU or CPU kernel on each of your
devices, and serves it to your programs. This package holds tunectl, the server,
the agent, the library and files for deploying them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What is loaded or run rather than linked. With these, `tunectl submit` works on any machine; a node
# of a fleet needs only those that its role uses.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "postgresql, g++, libdw1, ocl-icd-libopencl1 | libopencl1, pocl-opencl-icd | opencl-icd, openssl")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, cmake, gfortran, python3-numpy")
include(CPack)
