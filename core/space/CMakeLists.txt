tunefleet_library(space HOT PUBLIC tunefleet::expr)
