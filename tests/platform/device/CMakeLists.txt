tunefleet_test(device PRIVATE tunefleet::device tunefleet::system)
