tunefleet_library(local PUBLIC tunefleet::system PRIVATE tunefleet::connection tunefleet::wire)
