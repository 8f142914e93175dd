tunefleet_test(wire PRIVATE tunefleet::wire)
