tunefleet_library(backends PUBLIC tunefleet::device)
