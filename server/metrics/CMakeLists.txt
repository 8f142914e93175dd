tunefleet_library(metrics PUBLIC tunefleet::live_lookup PRIVATE tunefleet::instruments
                                                                tunefleet::tally)
