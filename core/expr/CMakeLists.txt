tunefleet_library(expr HOT PUBLIC tunefleet::base)
