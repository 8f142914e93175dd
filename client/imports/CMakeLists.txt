tunefleet_library(imports PUBLIC tunefleet::recordings tunefleet::wire PRIVATE tunefleet::stats)
