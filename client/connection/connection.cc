#include "client/connection/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "client/connection/local_server_down.h"
#include "core/base/error.h"
#include "platform/address/address.h"
#include "platform/channel/channel.h"
#include "platform/grpc_log/grpc_log.h"

namespace tunefleet::client {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kConnectTimeout{5000};

Error::Code CodeOf(grpc::StatusCode code) {
  switch (code) {
    case grpc::INVALID_ARGUMENT:
    case grpc::OUT_OF_RANGE:
    case grpc::RESOURCE_EXHAUSTED:
      return Error::Code::kInvalidArgument;
    case grpc::NOT_FOUND:
      return Error::Code::kNotFound;
    case grpc::FAILED_PRECONDITION:
    case grpc::ALREADY_EXISTS:
    case grpc::ABORTED:
      return Error::Code::kFailedPrecondition;
    case grpc::UNAVAILABLE:
    case grpc::DEADLINE_EXCEEDED:
    case grpc::CANCELLED:      // By a server that is stopping.
    case grpc::UNIMPLEMENTED:  // Another server may be of a newer release.
      return Error::Code::kUnavailable;
    case grpc::UNAUTHENTICATED:
      return Error::Code::kUnauthenticated;
    case grpc::PERMISSION_DENIED:
      return Error::Code::kPermissionDenied;
    default:
      return Error::Code::kInternal;
  }
}

Error ErrorOf(const grpc::Status& status, const grpc::ClientContext& context,
              const std::string& address) {
  const Error::Code code = CodeOf(status.error_code());
  const std::string& cause = status.error_message();
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    return {code, fmt::format("the server at {} did not answer in time", address)};
  }
  if (cause.starts_with("failed to connect") || cause.starts_with("DNS resolution failed")) {
    // gRPC's account of it ends with the system's words.
    const std::size_t last = cause.rfind(": ");
    return {code, fmt::format("no server at {}: {}", address,
                              cause.substr(last == std::string::npos ? 0 : last + 2))};
  }
  if (status.error_code() == grpc::UNIMPLEMENTED) {
    return {
        code,
        fmt::format(
            "the server at {} does not know this call; is it an older release, or not Tunefleet?",
            address)};
  }
  if (code == Error::Code::kUnavailable) {
    return {code, fmt::format("the server at {} is unavailable: {}", address, cause)};
  }
  const auto& metadata = context.GetServerTrailingMetadata();
  const auto field = metadata.find("tunefleet-field-bin");
  if (field == metadata.end()) return {code, cause};
  return {code, cause, std::string(field->second.data(), field->second.size())};
}

// FindTlsFault says it better, and once.
void LogAllButTls(const GrpcLogLine& line) {
  const std::string_view file = line.file;
  if (file.ends_with("ssl_transport_security.cc") || file.ends_with("secure_endpoint.cc")) return;
  std::fprintf(stderr, "gRPC: %s\n", std::string(line.message).c_str());
}

grpc::ChannelArguments ClientArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);  // One search, of a shared winner, may be of any size.
  arguments.SetMaxSendMessageSize(kLargestMessageBytes);
  // A cluster's http_proxy is for the internet.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // So that a new channel does not inherit the back-off of one that failed.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Despite its name, this is how long gRPC lets an attempt to connect take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, static_cast<int>(kConnectTimeout.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A refusal may list many targets or hashes, and travels as metadata.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, 1 << 20);
  return arguments;
}

std::vector<std::string> CheckedAddresses(const std::string& list) {
  std::ignore = GrpcTargets(list);
  return SplitAddresses(list);
}

}  // namespace

Connection::Connection(ConnectionOptions options)
    : options_(std::move(options)), servers_(CheckedAddresses(options_.address)) {
  RedirectGrpcLog(LogAllButTls);
}

void Connection::Call(const Rpc& rpc) { Run(rpc, true); }

void Connection::Stream(const Rpc& rpc) { Run(rpc, false); }

void Connection::Run(const Rpc& rpc, bool with_deadline) {
  const auto give_up = std::chrono::steady_clock::now() + options_.patience;
  for (milliseconds pause{25};; pause = std::min(2 * pause, milliseconds(400))) {
    try {
      TryEachServer(rpc, with_deadline);
      return;
    } catch (const LocalServerDown&) {
      throw;
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) throw;
      const bool is_last = std::chrono::steady_clock::now() + pause > give_up;
      if (options_.revive) {
        options_.address = options_.revive();
        servers_ = CheckedAddresses(options_.address);
        current_ = 0;
      }
      if (is_last) throw;
    }
    std::this_thread::sleep_for(pause);
  }
}

grpc::Status Connection::TryEachRoute(const Rpc& rpc, bool with_deadline,
                                      std::optional<grpc::ClientContext>& context) {
  if (!channel_) routes_ = ChannelRoutes(servers_[current_]);
  for (std::size_t tried = 1;; ++tried) {
    if (!channel_) channel_ = OpenChannel(routes_.front(), options_.credentials, ClientArguments());
    Authorize(context.emplace(), options_.credentials);
    if (with_deadline) context->set_deadline(std::chrono::system_clock::now() + options_.deadline);
    grpc::Status status = rpc(channel_, *context);
    if (status.ok() || CodeOf(status.error_code()) != Error::Code::kUnavailable) return status;
    channel_.reset();
    // gRPC fails to connect only once it has tried every address.
    if (tried >= routes_.size() || status.error_message().starts_with("failed to connect")) {
      return status;
    }
    std::ranges::rotate(routes_, routes_.begin() + 1);
  }
}

void Connection::TryEachServer(const Rpc& rpc, bool with_deadline) {
  const Credentials& credentials = options_.credentials;
  std::optional<Error> tls_fault;
  std::size_t tls_faults = 0;
  for (std::size_t tried = 1;; ++tried) {
    const std::string& server = servers_[current_];
    std::optional<grpc::ClientContext> context;
    const grpc::Status status = TryEachRoute(rpc, with_deadline, context);
    if (status.ok()) return;
    // Elsewhere this status may come from a proxy, while its server restarts.
    if (status.error_code() == grpc::UNIMPLEMENTED && options_.revive) {
      throw LocalServerDown(
          "the local server does not know this call; after an upgrade, run `tunectl local stop`");
    }
    if (CodeOf(status.error_code()) != Error::Code::kUnavailable) {
      throw ErrorOf(status, *context, options_.address);
    }
    current_ = (current_ + 1) % servers_.size();
    if (std::optional<Error> fault = FindTlsFault(status, server, credentials)) {
      tls_fault = std::move(fault);
      ++tls_faults;
    }
    if (tried < servers_.size()) continue;
    if (!tls_fault) throw ErrorOf(status, *context, options_.address);
    // A server that is only away is still worth waiting for.
    throw Error(tls_faults == tried ? tls_fault->code() : Error::Code::kUnavailable,
                tls_fault->what());
  }
}

}  // namespace tunefleet::client
