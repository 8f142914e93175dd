tunefleet_library(
  agent_connection
  PUBLIC tunefleet::access tunefleet::messages
  PRIVATE tunefleet::agent_metrics tunefleet::channel tunefleet::services tunefleet::wire spdlog::spdlog)
