#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "agent/connection/coordinator.h"
#include "core/base/mutex.h"
#include "tunefleet/v1/agent_service.pb.h"

namespace tunefleet::agent {

// A larger report loses samples and text until it fits.
inline constexpr std::size_t kMaxReportBytes = std::size_t{32} << 20;

// What the agent has to say to the server, and what it must say again after a break. It knows
// nothing of gRPC. Thread-safe.
class Outbox {
 public:
  explicit Outbox(v1::Hello hello) : hello_(std::move(hello)) {}

  // A new stream begins with Hello and all that was not acknowledged. Nothing is queued between
  // the end of one stream and the start of the next.
  void OpenStream();
  void CloseStream();

  // Heartbeats start, well within `lease_duration`.
  void Welcome(std::chrono::nanoseconds lease_duration);

  // Waits for the next message to write, and takes the one before it as written. Empty once the
  // stream is closed, or if Welcome has not come by `welcome_deadline`.
  [[nodiscard]] std::optional<v1::WorkRequest> Next(
      std::chrono::steady_clock::time_point welcome_deadline);

  [[nodiscard]] bool Hold(const v1::LeaseId& lease);  // False if it is held already.
  void Forget(const v1::LeaseId& lease);              // Acknowledged or revoked.

  // As in Coordinator.
  void Start(const v1::LeaseId& lease, const std::stop_token& stop);
  void Finish(v1::Report report);
  void Release(const v1::LeaseId& lease);
  void SetOutOfService(int device, const std::string& reason);

  // Ends this and every later stream with Goodbye.
  void SayGoodbye();

 private:
  struct Held {
    v1::LeaseId id;
    bool started = false;
    bool start_written = false;
    std::optional<v1::Report> report{};
  };

  [[nodiscard]] v1::WorkRequest& Enqueue() REQUIRES(mutex_);
  [[nodiscard]] bool IsStale(const v1::WorkRequest& message) const REQUIRES(mutex_);
  void NoteWritten() REQUIRES(mutex_);

  Mutex mutex_;
  std::condition_variable_any queued_;
  std::condition_variable_any written_;
  v1::Hello hello_ GUARDED_BY(mutex_);
  std::map<LeaseKey, Held> held_ GUARDED_BY(mutex_);
  std::deque<v1::WorkRequest> queue_ GUARDED_BY(mutex_);
  std::optional<LeaseKey> start_being_written_ GUARDED_BY(mutex_);
  bool open_ GUARDED_BY(mutex_) = false;
  bool leaving_ GUARDED_BY(mutex_) = false;
  std::optional<std::chrono::nanoseconds> heartbeat_period_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point next_heartbeat_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::agent
