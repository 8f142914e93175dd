tunefleet_test(program_outputs PRIVATE tunefleet::command tunefleet::system)
