tunefleet_library(stats HOT PUBLIC tunefleet::base)
