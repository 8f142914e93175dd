tunefleet_library(
  pipeline
  PUBLIC tunefleet::executor tunefleet::settings
  PRIVATE tunefleet::agent_metrics tunefleet::describe tunefleet::logging tunefleet::wire
          spdlog::spdlog)
