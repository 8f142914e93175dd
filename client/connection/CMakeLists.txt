tunefleet_library(connection PUBLIC tunefleet::access tunefleet::messages PRIVATE tunefleet::channel tunefleet::services tunefleet::system)
