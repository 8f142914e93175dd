tunefleet_library(
  program_results
  PUBLIC tunefleet::base
  PRIVATE tunefleet::system nlohmann_json::nlohmann_json)
