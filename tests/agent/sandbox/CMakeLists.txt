tunefleet_test(sandbox PRIVATE tunefleet::executor tunefleet::sandbox)
