tunefleet_library(isolation PUBLIC tunefleet::system)
