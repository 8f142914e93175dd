tunefleet_test(flags PRIVATE tunefleet::flags)
