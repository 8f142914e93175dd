tunefleet_library(
  keyring
  PUBLIC tunefleet::store
  PRIVATE tunefleet::access tunefleet::identity spdlog::spdlog)
set_target_properties(tunefleet_keyring PROPERTIES UNITY_BUILD ON)
