tunefleet_library(
  settings
  PUBLIC tunefleet::device tunefleet::job tunefleet::system
  PRIVATE tunefleet::backends spdlog::spdlog)
