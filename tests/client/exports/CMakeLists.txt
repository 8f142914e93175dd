tunefleet_test(exports PRIVATE tunefleet::exports tunefleet::imports tunefleet::system)
