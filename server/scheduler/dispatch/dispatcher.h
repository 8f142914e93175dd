#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/base/mutex.h"
#include "server/scheduler/dispatch/exchange.h"

namespace tunefleet::server {

// Serves this server's agents: gives out leases, commits reports in groups, and lets the leases of
// silent agents expire. One thread does it all, so the more reports there are, the larger the
// groups. Its calls are thread-safe and never wait for the database.
class Dispatcher {
 public:
  using StreamId = std::uint64_t;

  // `database` and `clock` must outlive it.
  Dispatcher(Database& database, const Clock& clock, std::string server_id,
             std::chrono::nanoseconds lease_duration);

  // A stream is opened, receives messages, and is closed once no more will come.
  [[nodiscard]] StreamId Open(std::shared_ptr<AgentLink> link);
  void Receive(StreamId stream, v1::WorkRequest request);
  void Close(StreamId stream);

  void Hear(Topic topic);

  // Ends all streams, and any that are opened later. The agents keep their leases.
  void Stop();

 private:
  struct Mailbox {
    std::shared_ptr<AgentLink> link;
    Instant last_heard;
    std::vector<v1::WorkRequest> requests{};
    bool closed = false;
  };

  void Run(const std::stop_token& stop);
  void CollectMail();
  void Serve(bool is_tick);
  void RegisterNewcomers();
  void ExchangeWith(const std::vector<AgentSession*>& sessions, const ExchangeTerms& terms);
  void DropSilent();
  void Drop(const AgentSession& session, const std::optional<Error>& error);

  Database& database_;
  const Clock& clock_;
  const std::string server_id_;
  const std::chrono::nanoseconds lease_duration_;

  Mutex mutex_;
  std::condition_variable_any wake_;
  std::map<StreamId, Mailbox> mailboxes_ GUARDED_BY(mutex_);
  StreamId last_stream_ GUARDED_BY(mutex_) = 0;
  bool has_work_ GUARDED_BY(mutex_) = false;
  bool leases_withdrawn_ GUARDED_BY(mutex_) = false;
  bool stopped_ GUARDED_BY(mutex_) = false;

  // The thread's own.
  std::map<StreamId, AgentSession> sessions_;
  FairShare share_;
  bool needs_audit_ = false;
  // Since when the database has answered and this process has run without a gap. Agents cannot be
  // blamed for a silence that was ours.
  Instant steady_since_ = clock_.Now();
  Instant last_served_ = clock_.Now();

  std::jthread thread_;
};

}  // namespace tunefleet::server
