tunefleet_library(connection PUBLIC tunefleet::base tunefleet::messages PRIVATE tunefleet::services tunefleet::system)
