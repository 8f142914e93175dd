#include "agent/connection/server_link.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <thread>

#include "agent/connection/outbox.h"
#include "agent/metrics/agent_metrics.h"
#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/base/random.h"
#include "core/wire/durations.h"
#include "platform/channel/channel.h"
#include "platform/system/pause.h"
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

grpc::ChannelArguments AgentArguments() {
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
  return arguments;
}

// Each attempt gets a channel of its own, so gRPC's own back-off never delays one.
struct Route {
  Route(const ServerAddress& server, const Credentials& credentials)
      : credentials(credentials), stub(OpenChannel(server, credentials, AgentArguments())) {}

  Credentials credentials;
  Stub stub;
};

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
  GrpcServerLink(std::vector<std::string> servers, v1::Hello hello, AccessSettings access,
                 std::function<void(const Error&)> on_refused)
      : servers_(std::move(servers)),
        access_(std::move(access)),
        on_refused_(std::move(on_refused)),
        credentials_(Credentials::Read(access_)),
        jitter_(std::hash<std::string>{}(hello.agent_id())),
        outbox_(std::move(hello)) {}

  void Connect(LeaseTaker& taker) override {
    thread_ = std::jthread([this, &taker](const std::stop_token& stop) { Run(taker, stop); });
  }

  void Disconnect() override {
    outbox_.SayGoodbye();
    {
      const MutexLock lock(mutex_);
      leaving_ = true;
      changed_.wait_for(mutex_, kGoodbyeTimeout, [this]() REQUIRES(mutex_) { return !route_; });
    }
    thread_ = {};
  }

  bool WasWelcomed() const override { return was_ever_welcome_; }

  void Start(const v1::LeaseId& lease, const std::stop_token& stop) override {
    outbox_.Start(lease, stop);
  }
  void Finish(v1::Report report) override { outbox_.Finish(std::move(report)); }
  void Release(const v1::LeaseId& lease) override { outbox_.Release(lease); }
  void SetOutOfService(int device, const std::string& reason) override {
    outbox_.SetOutOfService(device, reason);
  }

  v1::Job FetchJob(std::int64_t job_id, const std::stop_token& stop) override {
    const std::shared_ptr<Route> route = AwaitServer(stop);
    grpc::ClientContext context;
    Authorize(context, route->credentials);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    v1::FetchJobRequest request;
    request.set_job_id(job_id);
    v1::FetchJobResponse response;
    CheckFetch(route->stub.FetchJob(&context, request, &response), stop);
    return std::move(*response.mutable_job());
  }

  void FetchBlob(const std::string& digest, const std::function<void(std::string_view)>& take_piece,
                 const std::stop_token& stop) override {
    const std::shared_ptr<Route> route = AwaitServer(stop);
    grpc::ClientContext context;
    Authorize(context, route->credentials);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    v1::FetchBlobRequest request;
    request.set_digest(digest);
    const auto pieces = route->stub.FetchBlob(&context, request);
    for (v1::FetchBlobResponse piece; pieces->Read(&piece);) take_piece(piece.data());
    CheckFetch(pieces->Finish(), stop);
  }

 private:
  // The server that has welcomed us, once there is one.
  std::shared_ptr<Route> AwaitServer(const std::stop_token& stop) {
    const MutexLock lock(mutex_);
    if (!changed_.wait(mutex_, stop, [this]() REQUIRES(mutex_) { return route_ != nullptr; })) {
      throw Error(Error::Code::kCancelled, "stopped waiting for a server");
    }
    return route_;
  }

  // True if there was one.
  bool SetServer(std::shared_ptr<Route> route) {
    const MutexLock lock(mutex_);
    changed_.notify_all();
    return std::exchange(route_, std::move(route)) != nullptr;
  }

  void Run(LeaseTaker& taker, const std::stop_token& stop) {
    milliseconds back_off = kFirstBackOff;
    std::size_t refusals_in_a_row = 0;
    for (std::size_t attempt = 0; !stop.stop_requested(); ++attempt) {
      const std::string& server = servers_[attempt % servers_.size()];
      const auto began = std::chrono::steady_clock::now();
      if (attempt > 0) RenewCredentials();
      const grpc::Status status = Converse(server, attempt / servers_.size(), taker, stop);
      const bool was_welcome = SetServer(nullptr);
      if (leaving_) return;
      const Error cause = CauseOfBreak(server, status);
      refusals_in_a_row = !was_welcome && IsRefusal(status, cause) ? refusals_in_a_row + 1 : 0;
      if (refusals_in_a_row == servers_.size() && on_refused_) return on_refused_(cause);
      LogBreak(server, cause, was_welcome);
      if (was_welcome && std::chrono::steady_clock::now() - began > kLongestBackOff) {
        back_off = kFirstBackOff;
      }
      // A round of all the servers takes one back-off.
      const auto pause = back_off * (0.5 + 0.5 * jitter_.Uniform()) / servers_.size();
      Pause(stop, std::chrono::duration_cast<std::chrono::nanoseconds>(pause));
      back_off = std::min(2 * back_off, kLongestBackOff);
    }
  }

  // A file may be halfway through its renewal, or be a pipe that was read already.
  void RenewCredentials() {
    try {
      credentials_ = Credentials::Read(access_);
    } catch (const Error& error) {
      spdlog::debug("keeping the old credentials: {}", error.what());
    }
  }

  [[nodiscard]] Error CauseOfBreak(const std::string& server, const grpc::Status& status) const {
    if (std::optional<Error> fault = FindTlsFault(status, server, credentials_)) return *fault;
    const bool is_denied = status.error_code() == grpc::UNAUTHENTICATED ||
                           status.error_code() == grpc::PERMISSION_DENIED;
    return {is_denied ? Error::Code::kPermissionDenied : Error::Code::kUnavailable,
            status.ok() ? "it ended the stream" : status.error_message()};
  }

  [[nodiscard]] bool IsRefusal(const grpc::Status& status, const Error& cause) const {
    return was_ever_welcome_ ? status.error_code() == grpc::UNAUTHENTICATED
                             : cause.code() != Error::Code::kUnavailable;
  }

  // Says each thing once, however long a server is away.
  void LogBreak(const std::string& server, const Error& cause, bool was_welcome) {
    if (was_welcome) logged_.clear();
    if (std::exchange(logged_[server], cause.code()) == cause.code() && !was_welcome) return;
    spdlog::warn("{} {}: {}; will keep trying", was_welcome ? "lost" : "cannot work for", server,
                 cause.what());
  }

  // One stream, from Hello to its end.
  grpc::Status Converse(const std::string& server, std::size_t turn, LeaseTaker& taker,
                        const std::stop_token& stop) {
    std::shared_ptr<Route> route;
    try {
      route = std::make_shared<Route>(RouteInTurn(server, turn), credentials_);
    } catch (const Error& error) {
      return {grpc::PERMISSION_DENIED,
              error.what()};  // It ends only an agent that never connected.
    }
    grpc::ClientContext context;
    Authorize(context, credentials_);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    const std::unique_ptr<WorkStream> stream = route->stub.Work(&context);
    outbox_.OpenStream();
    std::jthread writer([&](const std::stop_token& over) {
      if (!WriteUntilClosed(*stream) && !over.stop_requested()) context.TryCancel();
    });
    for (v1::WorkResponse message; stream->Read(&message);) {
      if (message.has_welcome()) {
        spdlog::info("connected to {}", server);
        outbox_.Welcome(FromProto(message.welcome().lease_duration()));
        was_ever_welcome_ = true;
        NoteConnected(true);
        SetServer(route);
      }
      Dispatch(message, taker);
    }
    NoteConnected(false);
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
    } else if (message.has_job_ended()) {
      taker.EndJob(message.job_ended());
    }
  }

  const std::vector<std::string> servers_;
  const AccessSettings access_;
  const std::function<void(const Error&)> on_refused_;
  Credentials credentials_;
  std::atomic<bool> was_ever_welcome_ = false;
  Random jitter_;
  std::map<std::string, std::optional<Error::Code>> logged_;
  Outbox outbox_;
  Mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<Route> route_ GUARDED_BY(mutex_);  // Set from Welcome to the end of its stream.
  std::atomic<bool> leaving_ = false;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<ServerLink> MakeServerLink(std::vector<std::string> servers, v1::Hello hello,
                                           const AccessSettings& access,
                                           std::function<void(const Error&)> on_refused) {
  return std::make_unique<GrpcServerLink>(std::move(servers), std::move(hello), access,
                                          std::move(on_refused));
}

}  // namespace tunefleet::agent
