tunefleet_library(exports PUBLIC tunefleet::lookup PRIVATE tunefleet::identity tunefleet::job)
