tunefleet_program(
  tunefleet-agent INSTALL
  SOURCES main.cc
  PRIVATE tunefleet::address tunefleet::agent_connection tunefleet::flags tunefleet::pipeline
          spdlog::spdlog)
add_dependencies(tunefleet-agent tunefleet-worker)
