tunefleet_test(logging PRIVATE tunefleet::logging)
