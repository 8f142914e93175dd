tunefleet_library(tally PUBLIC tunefleet::base PRIVATE tunefleet::instruments tunefleet::wire)
