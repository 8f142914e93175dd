tunefleet_test(lookup PRIVATE tunefleet::lookup)
