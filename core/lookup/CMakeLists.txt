tunefleet_library(lookup HOT PUBLIC tunefleet::wire
                  PRIVATE tunefleet::expr tunefleet::identity tunefleet::job)
