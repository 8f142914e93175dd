tunefleet_library(recordings HOT PUBLIC tunefleet::search
                  PRIVATE absl::strings absl::time nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Nearly all of each reader's compile time goes into the same JSON library.
set_target_properties(tunefleet_recordings PROPERTIES UNITY_BUILD ON)
