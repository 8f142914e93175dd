#include "server/rpc/status.h"

#include <spdlog/spdlog.h>

#include "core/base/text.h"
#include "server/tally/tally.h"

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

grpc::Status Refuse(grpc::ServerContextBase& context, const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  CountRefusedCall(known == nullptr ? Error::Code::kInternal : known->code());
  if (known == nullptr || known->code() == Error::Code::kInternal) {
    spdlog::error("a call failed: {}", error.what());
  }
  if (known == nullptr) return StatusOf(Error(Error::Code::kInternal, error.what()));
  if (!known->field().empty()) {
    context.AddTrailingMetadata("tunefleet-field-bin", CleanText(known->field(), kMostFieldBytes));
  }
  return StatusOf(*known);
}

}  // namespace tunefleet::server
