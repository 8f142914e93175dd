#include "agent/connection/server_link.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "agent/connection/outbox.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "core/wire/durations.h"
#include "platform/address/address.h"
#include "tunefleet/v1/agent_service.grpc.pb.h"

namespace tunefleet::agent {
namespace {

using std::chrono::milliseconds;
using Stub = v1::AgentService::Stub;
using WorkStream = grpc::ClientReaderWriter<v1::WorkRequest, v1::WorkResponse>;

constexpr int kMaxMessageBytes = 64 << 20;
constexpr milliseconds kFirstBackOff(50);
constexpr milliseconds kLongestBackOff(2000);
constexpr milliseconds kWelcomeTimeout(10'000);
constexpr milliseconds kGoodbyeTimeout(1500);

// Each attempt gets a channel of its own, so gRPC's own back-off never delays one.
std::shared_ptr<Stub> MakeStub(const std::string& server) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);  // In fact the handshake's time-out.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return v1::AgentService::NewStub(
      grpc::CreateCustomChannel(GrpcTarget(server), grpc::InsecureChannelCredentials(), arguments));
}

void CheckFetch(const grpc::Status& status, const std::stop_token& stop) {
  if (status.ok()) return;
  if (stop.stop_requested()) throw Error(Error::Code::kCancelled, "the fetch was stopped");
  switch (status.error_code()) {
    case grpc::StatusCode::NOT_FOUND:
      throw Error(Error::Code::kNotFound, status.error_message());
    case grpc::StatusCode::INVALID_ARGUMENT:
    case grpc::StatusCode::PERMISSION_DENIED:
    case grpc::StatusCode::RESOURCE_EXHAUSTED:
    case grpc::StatusCode::UNIMPLEMENTED:
      throw Error(Error::Code::kFailedPrecondition, status.error_message());
    default:
      throw Error(Error::Code::kUnavailable, status.error_message());
  }
}

class GrpcServerLink final : public ServerLink {
 public:
  GrpcServerLink(std::vector<std::string> servers, v1::Hello hello)
      : servers_(std::move(servers)),
        jitter_(std::hash<std::string>{}(hello.agent_id())),
        outbox_(std::move(hello)) {}

  void Connect(LeaseTaker& taker) override {
    thread_ = std::jthread([this, &taker](const std::stop_token& stop) { Run(taker, stop); });
  }

  void Disconnect() override {
    outbox_.SayGoodbye();
    {
      std::unique_lock guard(mutex_);
      leaving_ = true;
      changed_.wait_for(guard, kGoodbyeTimeout, [this] { return !stub_; });
    }
    thread_ = {};
  }

  void Start(const v1::LeaseId& lease, const std::stop_token& stop) override {
    outbox_.Start(lease, stop);
  }
  void Finish(v1::Report report) override { outbox_.Finish(std::move(report)); }
  void Release(const v1::LeaseId& lease) override { outbox_.Release(lease); }
  void SetOutOfService(int device, const std::string& reason) override {
    outbox_.SetOutOfService(device, reason);
  }

  v1::Job FetchJob(std::int64_t job_id, const std::stop_token& stop) override {
    const std::shared_ptr<Stub> stub = AwaitServer(stop);
    grpc::ClientContext context;
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    v1::FetchJobRequest request;
    request.set_job_id(job_id);
    v1::FetchJobResponse response;
    CheckFetch(stub->FetchJob(&context, request, &response), stop);
    return std::move(*response.mutable_job());
  }

  void FetchBlob(const std::string& digest, const std::function<void(std::string_view)>& take_piece,
                 const std::stop_token& stop) override {
    const std::shared_ptr<Stub> stub = AwaitServer(stop);
    grpc::ClientContext context;
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    v1::FetchBlobRequest request;
    request.set_digest(digest);
    const auto pieces = stub->FetchBlob(&context, request);
    for (v1::FetchBlobResponse piece; pieces->Read(&piece);) take_piece(piece.data());
    CheckFetch(pieces->Finish(), stop);
  }

 private:
  // The server that has welcomed us, once there is one.
  std::shared_ptr<Stub> AwaitServer(const std::stop_token& stop) {
    std::unique_lock guard(mutex_);
    if (!changed_.wait(guard, stop, [this] { return stub_ != nullptr; })) {
      throw Error(Error::Code::kCancelled, "stopped waiting for a server");
    }
    return stub_;
  }

  void SetServer(std::shared_ptr<Stub> stub) {
    const std::scoped_lock guard(mutex_);
    stub_ = std::move(stub);
    changed_.notify_all();
  }

  void Run(LeaseTaker& taker, const std::stop_token& stop) {
    milliseconds back_off = kFirstBackOff;
    for (std::size_t attempt = 0; !stop.stop_requested(); ++attempt) {
      const std::string& server = servers_[attempt % servers_.size()];
      const auto began = std::chrono::steady_clock::now();
      const grpc::Status status = Converse(server, taker, stop);
      std::unique_lock guard(mutex_);
      const bool was_welcome = std::exchange(stub_, nullptr) != nullptr;
      changed_.notify_all();
      if (leaving_) return;
      LogBreak(server, status, was_welcome);
      if (was_welcome && std::chrono::steady_clock::now() - began > kLongestBackOff) {
        back_off = kFirstBackOff;
      }
      // A round of all the servers takes one back-off.
      const auto pause = back_off * (0.5 + 0.5 * jitter_.Uniform()) / servers_.size();
      changed_.wait_for(guard, stop, pause, [] { return false; });
      back_off = std::min(2 * back_off, kLongestBackOff);
    }
  }

  // Says each thing once, however long a server is away.
  void LogBreak(const std::string& server, const grpc::Status& status, bool was_welcome) {
    if (was_welcome) logged_.clear();
    if (std::exchange(logged_[server], status.error_code()) == status.error_code() &&
        !was_welcome) {
      return;
    }
    spdlog::warn("{} {}: {}; will keep trying", was_welcome ? "lost" : "cannot work for", server,
                 status.ok() ? "it ended the stream" : status.error_message());
  }

  // One stream, from Hello to its end.
  grpc::Status Converse(const std::string& server, LeaseTaker& taker, const std::stop_token& stop) {
    const std::shared_ptr<Stub> stub = MakeStub(server);
    grpc::ClientContext context;
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const std::unique_ptr<WorkStream> stream = stub->Work(&context);
    outbox_.OpenStream();
    std::jthread writer([&](const std::stop_token& over) {
      if (!WriteUntilClosed(*stream) && !over.stop_requested()) context.TryCancel();
    });
    for (v1::WorkResponse message; stream->Read(&message);) {
      if (message.has_welcome()) {
        spdlog::info("connected to {}", server);
        outbox_.Welcome(FromProto(message.welcome().lease_duration()));
        SetServer(stub);
      }
      Dispatch(message, taker);
    }
    writer.request_stop();
    outbox_.CloseStream();
    writer.join();
    return stream->Finish();
  }

  // False if the outbox ran dry; true after Goodbye, or if the stream broke under it.
  bool WriteUntilClosed(WorkStream& stream) {
    const auto welcome_deadline = std::chrono::steady_clock::now() + kWelcomeTimeout;
    while (const std::optional<v1::WorkRequest> message = outbox_.Next(welcome_deadline)) {
      grpc::WriteOptions options;
      if (message->has_started()) options.set_write_through();
      if (!stream.Write(*message, options)) return true;
      if (message->has_goodbye()) {
        stream.WritesDone();
        return true;
      }
    }
    return false;
  }

  void Dispatch(v1::WorkResponse& message, LeaseTaker& taker) {
    if (message.has_lease()) {
      if (outbox_.Hold(message.lease().id())) taker.Accept(std::move(*message.mutable_lease()));
    } else if (message.has_acknowledge()) {
      outbox_.Forget(message.acknowledge());
    } else if (message.has_revoke()) {
      outbox_.Forget(message.revoke());
      taker.Revoke(message.revoke());
    }
  }

  const std::vector<std::string> servers_;
  Random jitter_;
  std::map<std::string, grpc::StatusCode> logged_;
  Outbox outbox_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<Stub> stub_;  // Set from Welcome to the end of its stream.
  bool leaving_ = false;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<ServerLink> MakeServerLink(std::vector<std::string> servers, v1::Hello hello) {
  return std::make_unique<GrpcServerLink>(std::move(servers), std::move(hello));
}

}  // namespace tunefleet::agent
