tunefleet_library(starter PRIVATE tunefleet::formats tunefleet::identity tunefleet::system)
set_target_properties(tunefleet_starter PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
