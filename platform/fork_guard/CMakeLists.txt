tunefleet_library(fork_guard PUBLIC tunefleet::base PRIVATE Threads::Threads)
