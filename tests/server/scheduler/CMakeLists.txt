tunefleet_test(scheduler PRIVATE tunefleet::private_postgres tunefleet::scheduler)
set_target_properties(scheduler_test PROPERTIES UNITY_BUILD ON)
