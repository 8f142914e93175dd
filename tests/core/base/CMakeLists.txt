tunefleet_test(base PRIVATE tunefleet::base)
