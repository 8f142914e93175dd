tunefleet_test(search PRIVATE tunefleet::search)
