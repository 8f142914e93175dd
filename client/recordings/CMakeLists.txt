tunefleet_library(recordings HOT PUBLIC tunefleet::search PRIVATE nlohmann_json::nlohmann_json
                  ZLIB::ZLIB)
