#include "server/rpc/status.h"

#include <spdlog/spdlog.h>

#include "core/base/text.h"
#include "server/store/trouble.h"

namespace tunefleet::server {
namespace {

// Clients accept 8 KiB of metadata by default, and a byte of the message can take three on the
// wire.
constexpr std::size_t kMostStatusBytes = 2200;
constexpr std::size_t kMostFieldBytes = 400;

grpc::StatusCode CodeOf(Error::Code code) {
  switch (code) {
    case Error::Code::kInvalidArgument:
      return grpc::StatusCode::INVALID_ARGUMENT;
    case Error::Code::kNotFound:
      return grpc::StatusCode::NOT_FOUND;
    case Error::Code::kFailedPrecondition:
      return grpc::StatusCode::FAILED_PRECONDITION;
    case Error::Code::kUnavailable:
      return grpc::StatusCode::UNAVAILABLE;
    case Error::Code::kUnauthenticated:
      return grpc::StatusCode::UNAUTHENTICATED;
    case Error::Code::kPermissionDenied:
      return grpc::StatusCode::PERMISSION_DENIED;
    case Error::Code::kCancelled:
      return grpc::StatusCode::CANCELLED;
    case Error::Code::kInternal:
      break;
  }
  return grpc::StatusCode::INTERNAL;
}

}  // namespace

grpc::Status StatusOf(const Error& error) {
  const std::string place =
      error.field().empty() ? "" : CleanText(error.field(), kMostFieldBytes) + ": ";
  return {CodeOf(error.code()), CleanText(place + error.what(), kMostStatusBytes)};
}

grpc::Status Refuse(grpc::ServerContextBase& context, const std::exception& caught) {
  const Error error = AsError(caught);
  CountRefusedCall(error.code());
  if (error.code() == Error::Code::kInternal) spdlog::error("a call failed: {}", error.what());
  if (!error.field().empty()) {
    context.AddTrailingMetadata("tunefleet-field-bin", CleanText(error.field(), kMostFieldBytes));
  }
  return StatusOf(error);
}

}  // namespace tunefleet::server
