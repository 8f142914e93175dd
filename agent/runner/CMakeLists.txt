tunefleet_library(runner PUBLIC tunefleet::device tunefleet::messages)
