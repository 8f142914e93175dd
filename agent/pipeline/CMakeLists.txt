tunefleet_library(
  pipeline
  PUBLIC tunefleet::executor tunefleet::settings
  PRIVATE tunefleet::agent_metrics tunefleet::logging tunefleet::wire
          tunefleet::worker_protocol spdlog::spdlog)
add_dependencies(tunefleet_pipeline tunefleet_worker_generated)
