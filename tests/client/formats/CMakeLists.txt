tunefleet_test(formats PRIVATE tunefleet::formats tunefleet::identity tunefleet::system)
set_target_properties(formats_test PROPERTIES UNITY_BUILD ON)
