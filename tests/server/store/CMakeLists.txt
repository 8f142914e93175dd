tunefleet_test(store PRIVATE tunefleet::identity tunefleet::live_lookup tunefleet::private_postgres)
