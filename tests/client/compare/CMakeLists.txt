tunefleet_test(compare PRIVATE tunefleet::compare)
