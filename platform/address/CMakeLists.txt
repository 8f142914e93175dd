tunefleet_library(address PRIVATE tunefleet::base)
