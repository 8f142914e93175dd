tunefleet_library(turns PUBLIC tunefleet::system)
