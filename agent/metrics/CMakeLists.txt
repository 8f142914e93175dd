tunefleet_library(agent_metrics PUBLIC tunefleet::instruments PRIVATE tunefleet::wire)
