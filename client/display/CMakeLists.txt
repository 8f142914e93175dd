tunefleet_library(display PUBLIC tunefleet::wire PRIVATE tunefleet::flags nlohmann_json::nlohmann_json)
