tunefleet_library(connection PUBLIC tunefleet::base tunefleet::messages PRIVATE tunefleet::address tunefleet::services tunefleet::system)
