tunefleet_test(connection PRIVATE tunefleet::connection tunefleet::services tunefleet::system)
