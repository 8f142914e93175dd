tunefleet_program(
  tunefleet-server INSTALL
  SOURCES main.cc
  PRIVATE tunefleet::flags tunefleet::metrics
          tunefleet::private_postgres tunefleet::rpc spdlog::spdlog)
