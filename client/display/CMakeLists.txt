tunefleet_library(display PUBLIC tunefleet::wire
                  PRIVATE tunefleet::flags nlohmann_json::nlohmann_json)
# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_display PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
