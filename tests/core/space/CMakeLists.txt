tunefleet_test(space PRIVATE tunefleet::space)
