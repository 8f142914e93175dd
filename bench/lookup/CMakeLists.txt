tunefleet_program(lookup_bench
  SOURCES calls.cc catalogue.cc main.cc
  PRIVATE tunefleet::connection tunefleet::flags tunefleet::identity tunefleet::lib tunefleet::device
          tunefleet::private_postgres tunefleet::services tunefleet::store tunefleet::bench_service)
set_target_properties(lookup_bench PROPERTIES UNITY_BUILD ON)
