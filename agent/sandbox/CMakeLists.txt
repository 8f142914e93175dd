tunefleet_library(sandbox PUBLIC tunefleet::system PRIVATE tunefleet::access)
