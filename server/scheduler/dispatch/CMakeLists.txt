tunefleet_library(dispatch PUBLIC tunefleet::store
                  PRIVATE tunefleet::logging tunefleet::stats tunefleet::target_choice spdlog::spdlog)
set_target_properties(tunefleet_dispatch PROPERTIES UNITY_BUILD ON)
