tunefleet_test(system PRIVATE tunefleet::system)
