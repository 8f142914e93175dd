tunefleet_library(starter PUBLIC tunefleet::messages
                  PRIVATE tunefleet::formats tunefleet::identity tunefleet::system
                          nlohmann_json::nlohmann_json)
set_target_properties(tunefleet_starter PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)
