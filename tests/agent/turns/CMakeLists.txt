tunefleet_test(turns PRIVATE tunefleet::turns)
