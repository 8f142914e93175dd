tunefleet_library(language PUBLIC tunefleet::base)
