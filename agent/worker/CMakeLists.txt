tunefleet_subfolders()

tunefleet_library(worker PUBLIC tunefleet::worker_protocol tunefleet::compilers tunefleet::verify
                  PRIVATE tunefleet::isolation tunefleet::session nlohmann_json::nlohmann_json)
tunefleet_program(tunefleet-worker INSTALL SOURCES main.cc PRIVATE tunefleet::worker)
target_compile_definitions(tunefleet-worker PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")

# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_worker PROPERTIES UNITY_BUILD ON)
