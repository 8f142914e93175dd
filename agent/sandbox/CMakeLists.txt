tunefleet_library(sandbox PUBLIC tunefleet::system)
