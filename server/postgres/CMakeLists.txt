tunefleet_library(private_postgres PUBLIC tunefleet::system)
