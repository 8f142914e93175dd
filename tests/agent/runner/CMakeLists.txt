tunefleet_test(runner PRIVATE tunefleet::runner tunefleet::formats tunefleet::stats)
add_dependencies(runner_test tunefleet-worker)

# Nearly all of each file's compile time goes into the same headers.
set_target_properties(runner_test PROPERTIES UNITY_BUILD ON)
