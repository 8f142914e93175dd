tunefleet_library(
  search_run
  PUBLIC tunefleet::job tunefleet::search tunefleet::stats tunefleet::store
  PRIVATE tunefleet::identity)
set_target_properties(tunefleet_search_run PROPERTIES UNITY_BUILD ON)
