#include "server/scheduler/dispatch/dispatcher.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace tunefleet::server {
namespace {

constexpr std::chrono::nanoseconds kLongestTick = std::chrono::seconds(1);
constexpr std::chrono::nanoseconds kLongestSettling = std::chrono::seconds(10);
constexpr std::chrono::milliseconds kPauseAtOutage(200);
constexpr std::chrono::hours kMemoryOfShares(6);

// Far more than an agent has to say about all of its slots.
constexpr std::size_t kMostUnreadRequests = 20'000;

Error Stopping() { return {Error::Code::kUnavailable, "the server is stopping"}; }

}  // namespace

Dispatcher::Dispatcher(Database& database, const Clock& clock, std::string server_id,
                       std::chrono::nanoseconds lease_duration)
    : database_(database),
      clock_(clock),
      server_id_(std::move(server_id)),
      lease_duration_(lease_duration),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

Dispatcher::StreamId Dispatcher::Open(std::shared_ptr<AgentLink> link) {
  {
    const MutexLock lock(mutex_);
    if (!stopped_) {
      mailboxes_[++last_stream_] = {.link = std::move(link), .last_heard = clock_.Now()};
      return last_stream_;
    }
  }
  link->End(Stopping());
  return 0;
}

void Dispatcher::Receive(StreamId stream, v1::WorkRequest request) {
  const MutexLock lock(mutex_);
  const auto found = mailboxes_.find(stream);
  if (found == mailboxes_.end() || found->second.closed) return;
  Mailbox& mailbox = found->second;
  mailbox.last_heard = clock_.Now();
  if (request.has_heartbeat()) return;
  // That a lease has started only matters if its agent is lost, and can wait until then.
  const bool is_urgent = !request.has_started();
  mailbox.requests.push_back(std::move(request));
  mailbox.closed = mailbox.requests.size() > kMostUnreadRequests;
  has_work_ = has_work_ || is_urgent;
  if (is_urgent) wake_.notify_one();
}

void Dispatcher::Close(StreamId stream) {
  const MutexLock lock(mutex_);
  const auto found = mailboxes_.find(stream);
  if (found == mailboxes_.end()) return;
  found->second.closed = true;
  has_work_ = true;
  wake_.notify_one();
}

void Dispatcher::Hear(Topic topic) {
  if (topic != Topic::kQueued && topic != Topic::kWithdrawn) return;
  const MutexLock lock(mutex_);
  leases_withdrawn_ = leases_withdrawn_ || topic == Topic::kWithdrawn;
  has_work_ = true;
  wake_.notify_one();
}

void Dispatcher::Stop() {
  thread_.request_stop();
  std::map<StreamId, Mailbox> mailboxes;
  {
    const MutexLock lock(mutex_);
    stopped_ = true;
    mailboxes.swap(mailboxes_);
  }
  for (const auto& [stream, mailbox] : mailboxes) mailbox.link->End(Stopping());
}

void Dispatcher::Run(const std::stop_token& stop) {
  const std::chrono::nanoseconds tick = std::min(kLongestTick, lease_duration_ / 5);
  Instant next_tick = clock_.Now();
  while (!stop.stop_requested()) {
    const bool is_tick = clock_.Now() >= next_tick;
    if (is_tick) next_tick = clock_.Now() + tick;
    bool failed = false;
    try {
      CollectMail();
      Serve(is_tick);
    } catch (const std::exception& caught) {
      if (const Error error = AsError(caught); error.code() != Error::Code::kUnavailable) {
        spdlog::error("serving agents: {}", error.what());
      }
      steady_since_ = clock_.Now();
      needs_audit_ = true;
      next_tick = clock_.Now() + kPauseAtOutage;
      failed = true;
    }
    const MutexLock lock(mutex_);
    wake_.wait_for(mutex_, stop, next_tick - clock_.Now(),
                   [&]() REQUIRES(mutex_) { return has_work_ && !failed; });
  }
}

void Dispatcher::CollectMail() {
  std::vector<std::pair<AgentSession*, std::vector<v1::WorkRequest>>> mail;
  {
    const MutexLock lock(mutex_);
    has_work_ = false;
    needs_audit_ = std::exchange(leases_withdrawn_, false) || needs_audit_;
    for (auto& [stream, mailbox] : mailboxes_) {
      const auto [place, is_new] =
          sessions_.try_emplace(stream, AgentSession{.link = mailbox.link});
      AgentSession& session = place->second;
      if (is_new) session.stream.stream = server_id_ + "/" + std::to_string(stream);
      session.last_heard = mailbox.last_heard;
      session.broken = mailbox.closed;
      mail.emplace_back(&session, std::exchange(mailbox.requests, {}));
    }
  }
  for (auto& [session, requests] : mail) {
    try {
      for (v1::WorkRequest& request : requests) session->Hear(std::move(request));
      if (session->early.size() > kMostUnreadRequests) throw BadInput("too many messages");
      if (session->broken && !session->registered) Drop(*session, std::nullopt);
    } catch (const std::exception& caught) {
      Drop(*session, AsError(caught));
    }
  }
}

void Dispatcher::Serve(bool is_tick) {
  RegisterNewcomers();
  std::vector<AgentSession*> registered;
  for (auto& [stream, session] : sessions_) {
    if (session.registered) registered.push_back(&session);
  }
  ExchangeWith(registered, {.clock = clock_,
                            .lease_duration = lease_duration_,
                            .renew = is_tick,
                            .audit = is_tick || needs_audit_});
  needs_audit_ = false;

  const Instant now = clock_.Now();
  if (now - std::exchange(last_served_, now) > lease_duration_ / 2) steady_since_ = now;
  if (is_tick && now - steady_since_ > std::min(lease_duration_, kLongestSettling)) {
    ExpireLeases(database_);
    DropSilent();
    share_.Forget(now - kMemoryOfShares);
  }
}

void Dispatcher::RegisterNewcomers() {
  std::vector<AgentSession*> newcomers;
  for (auto& [stream, session] : sessions_) {
    if (session.hello && !session.registered) newcomers.push_back(&session);
  }
  for (AgentSession* session : newcomers) {
    try {
      session->Register(database_, server_id_, lease_duration_);
      const LogScope scope(session->FieldsForLog());
      spdlog::info("the agent on {} is connected", session->hello.value().host());
      needs_audit_ = true;  // It may have an older stream here.
    } catch (const std::exception& caught) {
      const Error error = AsError(caught);
      if (error.code() == Error::Code::kUnavailable) throw;
      Drop(*session, error);
    }
  }
}

// What the database refuses from one agent must not hold up the others.
void Dispatcher::ExchangeWith(const std::vector<AgentSession*>& sessions,
                              const ExchangeTerms& terms) {
  try {
    for (const AgentSession* session : Exchange(database_, sessions, terms, share_))
      Drop(*session, std::nullopt);
  } catch (const std::exception& caught) {
    const Error error = AsError(caught);
    if (error.code() == Error::Code::kUnavailable ||
        error.code() == Error::Code::kFailedPrecondition) {
      throw;
    }
    if (sessions.size() == 1) {
      Drop(*sessions.front(), error);
      return;
    }
    for (AgentSession* session : sessions) ExchangeWith({session}, terms);
  }
}

// Those that were registered are displaced when their leases expire.
void Dispatcher::DropSilent() {
  std::vector<const AgentSession*> silent;
  for (const auto& [stream, session] : sessions_) {
    if (!session.hello && clock_.Now() - session.last_heard > lease_duration_) {
      silent.push_back(&session);
    }
  }
  for (const AgentSession* session : silent)
    Drop(*session, BadInput("a stream starts with a Hello"));
}

void Dispatcher::Drop(const AgentSession& session, const std::optional<Error>& error) {
  if (error) {
    const LogScope scope(session.FieldsForLog());
    spdlog::warn("ending an agent's stream: {}", error->what());
  }
  session.link->End(error);
  const auto place =
      std::ranges::find_if(sessions_, [&](const auto& each) { return &each.second == &session; });
  {
    const MutexLock lock(mutex_);
    mailboxes_.erase(place->first);
  }
  sessions_.erase(place);
}

}  // namespace tunefleet::server
