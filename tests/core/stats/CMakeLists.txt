tunefleet_test(stats PRIVATE tunefleet::stats)
