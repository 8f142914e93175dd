tunefleet_library(turns PUBLIC tunefleet::device tunefleet::system)
