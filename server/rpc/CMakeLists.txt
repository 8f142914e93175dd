tunefleet_library(
  rpc
  PUBLIC tunefleet::keyring tunefleet::live_lookup tunefleet::scheduler
  PRIVATE tunefleet::access tunefleet::identity tunefleet::services tunefleet::system tunefleet::tally tunefleet::trial_import absl::synchronization spdlog::spdlog
          gRPC::grpc++_reflection OpenSSL::SSL)
set_target_properties(tunefleet_rpc PROPERTIES UNITY_BUILD ON)
