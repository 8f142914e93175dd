tunefleet_library(
  agent_connection
  PUBLIC tunefleet::pipeline tunefleet::messages
  PRIVATE tunefleet::services tunefleet::wire spdlog::spdlog)
