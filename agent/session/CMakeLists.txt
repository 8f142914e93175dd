tunefleet_library(session PUBLIC tunefleet::command tunefleet::job tunefleet::runner tunefleet::system
                  PRIVATE tunefleet::identity)
