tunefleet_test(lib PRIVATE tunefleet::lib tunefleet::services tunefleet::system)
