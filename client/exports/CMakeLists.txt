tunefleet_library(
  exports
  PUBLIC tunefleet::lookup
  PRIVATE tunefleet::display tunefleet::expr tunefleet::identity tunefleet::job tunefleet::recordings absl::strings absl::time
          ZLIB::ZLIB)
# Nearly all of each file's compile time goes into the same generated headers.
set_target_properties(tunefleet_exports PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
