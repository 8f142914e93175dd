tunefleet_library(identity PUBLIC tunefleet::base tunefleet::messages
                  PRIVATE tunefleet::language OpenSSL::Crypto)
