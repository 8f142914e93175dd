tunefleet_program(load_bench
  SOURCES main.cc stand_ins.cc stored_trials.cc
  PRIVATE tunefleet::bench_service tunefleet::connection tunefleet::flags
          tunefleet::private_postgres tunefleet::services tunefleet::store)
set_target_properties(load_bench PROPERTIES UNITY_BUILD ON)
