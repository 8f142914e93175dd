tunefleet_library(
  selftest
  PUBLIC tunefleet::device tunefleet::display
  PRIVATE tunefleet::discovery
          tunefleet::flags
          tunefleet::lib
          tunefleet::local
          nlohmann_json::nlohmann_json)
