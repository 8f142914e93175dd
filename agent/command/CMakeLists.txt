tunefleet_subfolders()
tunefleet_library(
  command
  PUBLIC tunefleet::device tunefleet::job tunefleet::program_results tunefleet::verify
  PRIVATE tunefleet::inputs tunefleet::stats tunefleet::system tunefleet::wire
          tunefleet::worker_protocol)
