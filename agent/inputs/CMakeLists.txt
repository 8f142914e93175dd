tunefleet_library(inputs HOT PUBLIC tunefleet::system)
