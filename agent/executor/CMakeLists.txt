tunefleet_library(
  executor
  PUBLIC tunefleet::inputs tunefleet::session tunefleet::turns
  PRIVATE tunefleet::identity tunefleet::stats tunefleet::wire tunefleet::worker_protocol)
add_dependencies(tunefleet_executor tunefleet_worker_generated)
target_compile_definitions(tunefleet_executor PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")
