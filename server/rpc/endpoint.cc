#include "server/rpc/endpoint.h"

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <array>
#include <thread>

#include "core/job/limits.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::seconds kTimeToFinishCalls(2);

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxMessageBytes));
  // Otherwise a second server on the same port would silently share its connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  // With the probe the window grows until much of an upload sits in memory.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20);
}

}  // namespace

void CheckListenAddress(const std::string& address) {
  if (address.starts_with("unix:") && address != "unix:") return;
  const std::size_t colon = address.rfind(':');
  const Value port = ValueFromText(address.substr(colon + 1));
  if (colon != std::string::npos && colon > 0 && port >= Value(std::int64_t{0}) &&
      port <= Value(std::int64_t{65535})) {
    return;
  }
  throw BadInput(fmt::format("--listen: \"{}\" is neither HOST:PORT nor unix:PATH", address));
}

// With a callback service, gRPC leaves the reading of all sockets to the callback threads, and
// those sleep for 100 ms after each second without a callback. So this one waits on a queue that
// stays empty, which makes it read the sockets.
class Poller {
 public:
  explicit Poller(std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : queue_(std::move(queue)), thread_([this] {
          void* tag = nullptr;
          for (bool ok = false; queue_->Next(&tag, &ok);) {
          }
        }) {}
  ~Poller() { queue_->Shutdown(); }

 private:
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::jthread thread_;
};

struct Endpoint::State {
  std::unique_ptr<Poller> poller;  // Its queue must outlive the server.
  std::array<std::unique_ptr<grpc::Service>, 3> services;
  std::unique_ptr<grpc::Server> server;
};

Endpoint::Endpoint(const std::string& address, Backing& backing)
    : backing_(backing), state_(std::make_unique<State>()), address_(address) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  state_->services = {MakeTuningService(backing), MakeLookupService(backing),
                      MakeAgentService(backing)};
  grpc::ServerBuilder builder;
  Configure(builder);
  int port = 0;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port);
  for (const auto& service : state_->services) builder.RegisterService(service.get());
  auto queue = builder.AddCompletionQueue();
  state_->server = builder.BuildAndStart();
  if (!state_->server) {
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("cannot listen on {}: it is in use, or not this machine's", address));
  }
  state_->poller = std::make_unique<Poller>(std::move(queue));
  for (const char* service : {"Tuning", "Lookup", "Agent"}) {
    state_->server->GetHealthCheckService()->SetServingStatus(
        fmt::format("tunefleet.v1.{}Service", service), true);
  }
  if (!address.starts_with("unix:")) {
    address_ = fmt::format("{}:{}", address.substr(0, address.rfind(':')), port);
  }
}

Endpoint::~Endpoint() {
  backing_.stopping = true;
  state_->server->GetHealthCheckService()->Shutdown();
  backing_.scheduler.dispatcher().Stop();
  state_->server->Shutdown(std::chrono::system_clock::now() + kTimeToFinishCalls);
}

}  // namespace tunefleet::server
