# From jobs to the library's answers, with a scripted agent.
tunefleet_test(
  lookups
  PRIVATE tunefleet::exports
          tunefleet::formats
          tunefleet::lib
          tunefleet::live_lookup
          tunefleet::private_postgres
          tunefleet::scheduler
          tunefleet::services)
set_target_properties(lookups_test PROPERTIES UNITY_BUILD ON)
