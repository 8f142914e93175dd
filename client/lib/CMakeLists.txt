tunefleet_library(lib
  PUBLIC tunefleet::fork_guard tunefleet::language tunefleet::lookup tunefleet::search
         tunefleet::unary
  PRIVATE tunefleet::describe tunefleet::dial tunefleet::discovery tunefleet::identity tunefleet::job
          tunefleet::local tunefleet::stats)
add_dependencies(tunefleet_lib tunefleet-devices) # A lookup runs it.
target_include_directories(tunefleet_lib SYSTEM PRIVATE ${TUNEFLEET_OPENCL_INCLUDE_DIR})
# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_lib PROPERTIES UNITY_BUILD ON)

# libtunefleet.so exports the C interface and nothing else, so none of our C++ can clash with a
# program's. Protobuf keeps pointers into it, so it is never unloaded.
file(GLOB c_api CONFIGURE_DEPENDS c_api/*.cc)
add_library(tunefleet SHARED ${c_api})
add_library(tunefleet::tunefleet ALIAS tunefleet)
target_link_libraries(tunefleet PRIVATE tunefleet::lib)
target_include_directories(tunefleet INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(tunefleet PRIVATE TUNEFLEET_LIBRARY_RELEASE="${PROJECT_VERSION}")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/package/exports.map)
target_link_options(tunefleet PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined
                    LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(tunefleet PROPERTIES VERSION 1.0.0 SOVERSION 1 LINK_DEPENDS ${exports}
                                           UNITY_BUILD ON)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tunefleet)
configure_package_config_file(package/tunefleetConfig.cmake.in tunefleetConfig.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_BINDIR
                              CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(tunefleetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

# The paths are relative to the file, so that the installed tree can be moved.
set(pkg_config_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pkg_config_includedir ${pkg_config_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(package/tunefleet.pc.in tunefleet.pc @ONLY)

install(TARGETS tunefleet EXPORT tunefleet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tunefleet TYPE INCLUDE)
install(EXPORT tunefleet NAMESPACE tunefleet:: FILE tunefleetTargets.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tunefleetConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/tunefleetConfigVersion.cmake
              package/embed_kernel_hash.cmake package/write_kernel_hash.cmake
        DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tunefleet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
