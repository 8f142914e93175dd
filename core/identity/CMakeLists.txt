tunefleet_library(identity PUBLIC tunefleet::base tunefleet::messages PRIVATE OpenSSL::Crypto)
