tunefleet_subfolders()

tunefleet_library(
  scheduler
  PUBLIC tunefleet::admission tunefleet::dispatch tunefleet::search_run tunefleet::target_choice
  PRIVATE tunefleet::identity tunefleet::logging tunefleet::system spdlog::spdlog)
set_target_properties(tunefleet_scheduler PROPERTIES UNITY_BUILD ON)
