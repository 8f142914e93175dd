tunefleet_test(tunectl PRIVATE tunefleet::tunectl tunefleet::system)
