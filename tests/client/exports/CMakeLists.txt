tunefleet_test(exports PRIVATE tunefleet::exports tunefleet::expr tunefleet::imports tunefleet::system)
