tunefleet_library(
  pipeline
  PUBLIC tunefleet::command tunefleet::inputs tunefleet::job tunefleet::runner tunefleet::settings
         tunefleet::system tunefleet::turns
  PRIVATE tunefleet::agent_metrics tunefleet::describe tunefleet::identity tunefleet::logging
          tunefleet::stats tunefleet::wire spdlog::spdlog)
target_compile_definitions(tunefleet_pipeline PRIVATE TUNEFLEET_VERSION="${PROJECT_VERSION}")
