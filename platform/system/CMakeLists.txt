tunefleet_library(system PUBLIC tunefleet::base Threads::Threads)
