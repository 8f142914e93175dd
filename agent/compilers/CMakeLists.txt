tunefleet_library(compilers PUBLIC tunefleet::backends tunefleet::inputs)
tunefleet_table(compilers)
