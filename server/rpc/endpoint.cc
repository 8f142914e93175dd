#include "server/rpc/endpoint.h"

#include <absl/synchronization/mutex.h>
#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <array>

#include "core/job/limits.h"
#include "platform/system/host.h"
#include "server/rpc/event_loop.h"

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

void SetHealth(grpc::Server& server, bool ready) {
  grpc::HealthCheckServiceInterface& health = *server.GetHealthCheckService();
  health.SetServingStatus("", ready);
  for (const char* service : {"Tuning", "Lookup", "Agent", "Admin"}) {
    health.SetServingStatus(fmt::format("tunefleet.v1.{}Service", service), ready);
  }
}

}  // namespace

struct Endpoint::State {
  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::array<std::unique_ptr<Handlers>, 4> services;
  std::unique_ptr<EventLoop> loop;  // Its queue must outlive the server.
  std::unique_ptr<grpc::Server> server;
};

Endpoint::Endpoint(const Listening& listening, Backing& backing)
    : backing_(backing), state_(std::make_unique<State>()), address_(listening.address) {
  // Debian's Abseil has this debugging aid on, and each of gRPC's locks pays for it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  state_->services = {MakeTuningService(backing), MakeLookupService(backing),
                      MakeAgentService(backing), MakeAdminService(backing)};
  grpc::ServerBuilder builder;
  Configure(builder);
  int port = 0;
  state_->credentials = listening.MakeCredentials();
  builder.AddListeningPort(address_, state_->credentials, &port);
  for (const auto& handlers : state_->services) builder.RegisterService(&handlers->service());
  auto queue = builder.AddCompletionQueue();
  const bool is_on_loopback = !listening.is_socket() && !listening.is_beyond_loopback();
  if (is_on_loopback) backing.keyring.KeepToOwner(address_);
  state_->server = builder.BuildAndStart();
  state_->loop = std::make_unique<EventLoop>(std::move(queue), std::clamp(UsableCores(), 2, 16));
  if (!state_->server) {
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("cannot listen on {}: it is in use, or not this machine's", address_));
  }
  SetHealth(*state_->server, false);
  for (const auto& handlers : state_->services) handlers->Start(*state_->loop);
  if (!listening.is_socket()) {
    address_ = fmt::format("{}:{}", address_.substr(0, address_.rfind(':')), port);
  }
  if (is_on_loopback) backing.keyring.KeepToOwner(address_);  // Port 0 has a number by now.
}

void Endpoint::SetReady() { SetHealth(*state_->server, true); }

Endpoint::~Endpoint() {
  backing_.stopping = true;
  state_->server->GetHealthCheckService()->Shutdown();
  backing_.scheduler.dispatcher().Stop();
  state_->server->Shutdown(std::chrono::system_clock::now() + kTimeToFinishCalls);
  state_->loop->Drain();
}

}  // namespace tunefleet::server
