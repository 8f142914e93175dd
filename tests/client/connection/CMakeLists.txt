tunefleet_test(connection PRIVATE tunefleet::address tunefleet::connection tunefleet::services tunefleet::system)
