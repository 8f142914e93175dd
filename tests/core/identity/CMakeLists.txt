tunefleet_test(identity PRIVATE tunefleet::identity)
