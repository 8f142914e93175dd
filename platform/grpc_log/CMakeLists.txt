tunefleet_library(grpc_log PRIVATE gRPC::gpr)
if(gRPC_VERSION VERSION_GREATER_EQUAL 1.65)
  target_compile_definitions(tunefleet_grpc_log PRIVATE TUNEFLEET_GRPC_LOGS_TO_ABSEIL)
  target_link_libraries(tunefleet_grpc_log PRIVATE absl::log_globals absl::log_initialize
                                                   absl::log_sink_registry)
endif()
