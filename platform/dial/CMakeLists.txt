tunefleet_library(dial PUBLIC tunefleet::access PRIVATE tunefleet::fork_guard OpenSSL::SSL)
