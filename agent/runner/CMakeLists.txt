tunefleet_library(runner PUBLIC tunefleet::pocl tunefleet::messages tunefleet::verify
                  PRIVATE tunefleet::identity tunefleet::job tunefleet::turns tunefleet::worker_protocol)
add_dependencies(tunefleet_runner tunefleet_worker_generated)

# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_runner PROPERTIES UNITY_BUILD ON)
