tunefleet_test(unary PRIVATE tunefleet::unary tunefleet::services)
