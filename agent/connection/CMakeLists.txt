tunefleet_library(
  agent_connection
  PUBLIC tunefleet::base tunefleet::messages
  PRIVATE tunefleet::address tunefleet::services tunefleet::wire spdlog::spdlog)
