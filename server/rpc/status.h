#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <exception>

#include "core/base/error.h"

namespace tunefleet::server {

// The one place where errors become gRPC statuses.

[[nodiscard]] grpc::Status StatusOf(const Error& error);

// Also names the field at fault in the trailing metadata.
[[nodiscard]] grpc::Status Refuse(grpc::ServerContextBase& context, const std::exception& caught);

// Runs a call's `work`, and gives the status for how it went.
template <typename Work>
[[nodiscard]] grpc::Status Handle(grpc::ServerContextBase& context, const Work& work) {
  try {
    work();
    return grpc::Status::OK;
  } catch (const std::exception& error) {
    return Refuse(context, error);
  }
}

}  // namespace tunefleet::server
