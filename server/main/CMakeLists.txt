tunefleet_program(
  tunefleet-server INSTALL
  SOURCES flags.cc main.cc
  PRIVATE tunefleet::flags tunefleet::logging tunefleet::metrics
          tunefleet::private_postgres tunefleet::rpc spdlog::spdlog)
