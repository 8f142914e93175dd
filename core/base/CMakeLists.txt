tunefleet_library(base HOT PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
