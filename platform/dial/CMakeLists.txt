tunefleet_library(dial PUBLIC tunefleet::access PRIVATE OpenSSL::SSL)
