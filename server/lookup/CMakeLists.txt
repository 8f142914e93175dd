tunefleet_library(live_lookup HOT PUBLIC tunefleet::store
                  PRIVATE tunefleet::system tunefleet::tally spdlog::spdlog)
set_target_properties(tunefleet_live_lookup PROPERTIES UNITY_BUILD ON)
