tunefleet_library(tunectl
  PUBLIC tunefleet::display tunefleet::flags
  PRIVATE tunefleet::connection
          tunefleet::system)
tunefleet_program(tunectl INSTALL SOURCES main.cc PRIVATE tunefleet::tunectl)
