tunefleet_test(exports PRIVATE tunefleet::exports tunefleet::system)
