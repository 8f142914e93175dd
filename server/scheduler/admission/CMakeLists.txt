tunefleet_library(admission PUBLIC tunefleet::base)
