pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
find_package(Iconv REQUIRED)

tunefleet_library(formats PUBLIC tunefleet::job
                  PRIVATE tunefleet::identity tunefleet::search tunefleet::system PkgConfig::yaml
                          Iconv::Iconv nlohmann_json::nlohmann_json)

# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_formats PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(json_document.cc job_schema.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The schema is compiled in, and installed for editors.
set(schema ${PROJECT_SOURCE_DIR}/docs/job.schema.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
file(READ ${schema} text)
file(CONFIGURE OUTPUT job_schema.inc CONTENT "R\"schema(@text@)schema\"\n" @ONLY)
target_include_directories(tunefleet_formats PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${schema} DESTINATION ${CMAKE_INSTALL_DATADIR}/tunefleet)
