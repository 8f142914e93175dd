tunefleet_program(
  tunefleet-agent INSTALL
  SOURCES flags.cc isolation.cc main.cc
  PRIVATE tunefleet::access tunefleet::agent_connection tunefleet::agent_metrics tunefleet::describe tunefleet::flags
          tunefleet::command tunefleet::isolation tunefleet::logging tunefleet::pipeline tunefleet::sandbox spdlog::spdlog)
add_dependencies(tunefleet-agent tunefleet-worker)
