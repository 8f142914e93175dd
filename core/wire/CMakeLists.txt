tunefleet_library(wire PUBLIC tunefleet::base tunefleet::messages)
