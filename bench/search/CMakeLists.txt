tunefleet_program(search_bench
  SOURCES chart.cc main.cc proposal_cost.cc scores.cc
  PRIVATE tunefleet::display tunefleet::flags tunefleet::recordings tunefleet::system)
