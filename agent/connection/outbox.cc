#include "agent/connection/outbox.h"

#include <algorithm>

#include "core/base/text.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kShortMessageBytes = 200;
constexpr int kHeartbeatsPerLease = 5;
constexpr std::chrono::milliseconds kShortestHeartbeatPeriod(10);

void KeepEveryOtherSample(v1::Measurement& measurement) {
  auto& samples = *measurement.mutable_samples_ms();
  const int kept = (samples.size() + 1) / 2;
  for (int i = 0; i < kept; ++i) samples[i] = samples[2 * i];
  samples.Truncate(kept);
}

// A message beyond the limit would break every stream that it is sent on, again and again.
void ShrinkToFit(v1::Report& report) {
  constexpr int kHalvings = 20;
  for (int round = 0; round < kHalvings && report.ByteSizeLong() > kMaxReportBytes; ++round) {
    for (v1::Outcome& outcome : *report.mutable_outcomes()) {
      for (v1::Measurement& measurement : *outcome.mutable_measurements()) {
        KeepEveryOtherSample(measurement);
        measurement.clear_output();
        const std::size_t message_bytes =
            std::max(measurement.message().size() / 2, kShortMessageBytes);
        measurement.set_message(CleanText(measurement.message(), message_bytes));
      }
    }
  }
}

}  // namespace

void Outbox::OpenStream() {
  const MutexLock lock(mutex_);
  open_ = true;
  v1::Hello& hello = *Enqueue().mutable_hello() = hello_;
  for (const auto& [key, held] : held_) {
    *hello.add_held() = held.id;
    if (held.report) {
      *Enqueue().mutable_report() = *held.report;
    } else if (held.started) {
      *Enqueue().mutable_started() = held.id;
    }
  }
  if (leaving_) Enqueue().mutable_goodbye();
}

void Outbox::CloseStream() {
  const MutexLock lock(mutex_);
  open_ = false;
  queue_.clear();
  heartbeat_period_.reset();
  queued_.notify_all();
  written_.notify_all();
}

void Outbox::Welcome(std::chrono::nanoseconds lease_duration) {
  const MutexLock lock(mutex_);
  heartbeat_period_ = std::max<std::chrono::nanoseconds>(lease_duration / kHeartbeatsPerLease,
                                                         kShortestHeartbeatPeriod);
  next_heartbeat_ = std::chrono::steady_clock::now() + *heartbeat_period_;
  queued_.notify_all();
}

std::optional<v1::WorkRequest> Outbox::Next(
    std::chrono::steady_clock::time_point welcome_deadline) {
  const MutexLock lock(mutex_);
  NoteWritten();
  while (open_) {
    const auto now = std::chrono::steady_clock::now();
    if (heartbeat_period_ && now >= next_heartbeat_) {
      next_heartbeat_ = now + *heartbeat_period_;
      queue_.emplace_front().mutable_heartbeat();
    }
    if (!queue_.empty()) {
      v1::WorkRequest message = std::move(queue_.front());
      queue_.pop_front();
      if (IsStale(message)) continue;
      if (message.has_started()) start_being_written_ = KeyOf(message.started());
      return message;
    }
    if (!heartbeat_period_ && now >= welcome_deadline) break;
    queued_.wait_until(mutex_, heartbeat_period_ ? next_heartbeat_ : welcome_deadline);
  }
  return std::nullopt;
}

bool Outbox::Hold(const v1::LeaseId& lease) {
  const MutexLock lock(mutex_);
  return held_.try_emplace(KeyOf(lease), Held{.id = lease}).second;
}

void Outbox::Forget(const v1::LeaseId& lease) {
  const MutexLock lock(mutex_);
  held_.erase(KeyOf(lease));
  written_.notify_all();
}

void Outbox::Start(const v1::LeaseId& lease, const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  const auto held = held_.find(KeyOf(lease));
  if (held == held_.end() || std::exchange(held->second.started, true) || !open_) return;
  *Enqueue().mutable_started() = lease;
  written_.wait(mutex_, stop, [&]() REQUIRES(mutex_) {
    const auto still_held = held_.find(KeyOf(lease));
    return !open_ || still_held == held_.end() || still_held->second.start_written;
  });
}

void Outbox::Finish(v1::Report report) {
  ShrinkToFit(report);
  const MutexLock lock(mutex_);
  const auto held = held_.find(KeyOf(report.lease()));
  if (held == held_.end()) return;
  if (open_) *Enqueue().mutable_report() = report;
  held->second.report = std::move(report);
}

// Without a stream there is nothing to send: the next Hello leaves the lease out.
void Outbox::Release(const v1::LeaseId& lease) {
  const MutexLock lock(mutex_);
  if (held_.erase(KeyOf(lease)) > 0 && open_) *Enqueue().mutable_release() = lease;
}

void Outbox::SetOutOfService(int device, const std::string& reason) {
  const MutexLock lock(mutex_);
  hello_.mutable_devices(device)->set_out_of_service(reason);
  if (!open_) return;
  v1::DeviceChange& change = *Enqueue().mutable_device_change();
  change.set_device(device);
  change.set_out_of_service(reason);
}

void Outbox::SayGoodbye() {
  const MutexLock lock(mutex_);
  leaving_ = true;
  if (open_) Enqueue().mutable_goodbye();
}

v1::WorkRequest& Outbox::Enqueue() {
  queued_.notify_one();
  return queue_.emplace_back();
}

bool Outbox::IsStale(const v1::WorkRequest& message) const {
  return (message.has_started() && !held_.contains(KeyOf(message.started()))) ||
         (message.has_report() && !held_.contains(KeyOf(message.report().lease())));
}

void Outbox::NoteWritten() {
  if (!start_being_written_) return;
  const auto held = held_.find(*start_being_written_);
  if (held != held_.end()) held->second.start_written = true;
  start_being_written_.reset();
  written_.notify_all();
}

}  // namespace tunefleet::agent
