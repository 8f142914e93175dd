tunefleet_library(compare PUBLIC tunefleet::display tunefleet::stats PRIVATE tunefleet::connection)
