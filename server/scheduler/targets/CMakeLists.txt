tunefleet_library(target_choice PUBLIC tunefleet::job tunefleet::store)
set_target_properties(tunefleet_target_choice PROPERTIES UNITY_BUILD ON)
