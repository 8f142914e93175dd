tunefleet_program(replay_bench
  SOURCES main.cc node.cc
  PRIVATE tunefleet::flags tunefleet::recordings tunefleet::stats)
