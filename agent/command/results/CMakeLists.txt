tunefleet_library(
  program_results
  PUBLIC tunefleet::base
  PRIVATE tunefleet::stats tunefleet::system nlohmann_json::nlohmann_json)
