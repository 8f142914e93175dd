tunefleet_test(display PRIVATE tunefleet::display nlohmann_json::nlohmann_json)
