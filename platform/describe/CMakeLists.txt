tunefleet_library(describe PUBLIC tunefleet::device tunefleet::messages PRIVATE tunefleet::wire)
