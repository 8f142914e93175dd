#pragma once

#include <string_view>

namespace tunefleet {

struct GrpcLogLine {
  bool is_error = false;
  std::string_view file;  // The source file of gRPC that it comes from.
  std::string_view message;
};

// From now on gRPC's log goes to `write` instead of stderr: its errors, or what GRPC_VERBOSITY asks
// for. `write` is called on any thread, even while the process exits.
void RedirectGrpcLog(void (*write)(const GrpcLogLine&));

}  // namespace tunefleet
