tunefleet_library(access PUBLIC tunefleet::address tunefleet::system OpenSSL::Crypto PRIVATE OpenSSL::SSL)
