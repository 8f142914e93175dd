tunefleet_library(
  rpc
  PUBLIC tunefleet::live_lookup tunefleet::scheduler
  PRIVATE tunefleet::identity tunefleet::services tunefleet::system absl::synchronization spdlog::spdlog
          gRPC::grpc++_reflection)
set_target_properties(tunefleet_rpc PROPERTIES UNITY_BUILD ON)
