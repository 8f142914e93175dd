tunefleet_library(
  tunectl
  PUBLIC tunefleet::access tunefleet::display tunefleet::flags
  PRIVATE tunefleet::compare
          tunefleet::connection
          tunefleet::describe
          tunefleet::discovery
          tunefleet::exports
          tunefleet::formats
          tunefleet::identity
          tunefleet::imports
          tunefleet::local
          tunefleet::lookup
          tunefleet::recordings
          tunefleet::report
          tunefleet::search
          tunefleet::selftest
          tunefleet::starter
          tunefleet::system
          nlohmann_json::nlohmann_json)
# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_tunectl PROPERTIES UNITY_BUILD ON)
tunefleet_program(tunectl INSTALL SOURCES main.cc PRIVATE tunefleet::tunectl)
