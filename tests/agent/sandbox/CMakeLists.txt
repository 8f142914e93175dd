tunefleet_test(sandbox PRIVATE tunefleet::sandbox)
