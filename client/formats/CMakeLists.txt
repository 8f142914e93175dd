pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

tunefleet_library(formats PUBLIC tunefleet::job
                  PRIVATE tunefleet::identity tunefleet::system PkgConfig::yaml
                          nlohmann_json::nlohmann_json)

# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_formats PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(json_document.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
