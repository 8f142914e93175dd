tunefleet_library(compilers PUBLIC tunefleet::backends tunefleet::inputs
                  PRIVATE tunefleet::identity)
tunefleet_table(compilers)
