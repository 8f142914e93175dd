#include "server/scheduler/dispatch/exchange.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "server/scheduler/dispatch/matching.h"
#include "server/scheduler/dispatch/reports.h"
#include "server/store/jobs.h"
#include "server/store/node_inputs.h"

namespace tunefleet::server {
namespace {

// An agent whose stream broke has this long to come back for its leases.
constexpr std::chrono::seconds kTimeToReturn(4);

// After a failure that may be the node's, other nodes get a try at the lease. Many may lack a file
// that few have.
constexpr int kAttemptsAtFailure = 5;
constexpr int kAttemptsAtLack = 16;
constexpr int kAttemptsAtCompileError = 2;
constexpr std::chrono::nanoseconds kPauseAtMachineError = std::chrono::milliseconds(500);

// An input check that other nodes are too busy for costs at most some trials that are repeated.
constexpr std::chrono::seconds kPatienceAtInputCheck(3);

constexpr Losses kMostLosses = {.all = 10, .after_start = 3};

// What is to be told to the agents once the transaction has committed.
struct Outcome {
  std::set<const AgentSession*> displaced;  // Expired, or connected again elsewhere.
  std::vector<std::pair<AgentSession*, std::int64_t>> revoked;
  std::vector<Match> matches;
  std::vector<std::int64_t> ended_jobs;
};

std::chrono::nanoseconds TimeLeft(const AgentSession& session, const ExchangeTerms& terms) {
  return terms.lease_duration - (terms.clock.Now() - session.last_heard);
}

std::set<const AgentSession*> Renew(Transaction& tx, const std::vector<AgentSession*>& sessions,
                                    const ExchangeTerms& terms) {
  std::vector<AgentStream> streams;
  std::vector<std::chrono::nanoseconds> durations;
  for (const AgentSession* session : sessions) {
    streams.push_back(session->stream);
    durations.push_back(TimeLeft(*session, terms));
  }
  const std::set<std::string> current = RenewAgents(tx, streams, durations);
  std::set<const AgentSession*> displaced;
  for (const AgentSession* session : sessions) {
    if (!current.contains(session->stream.stream)) displaced.insert(session);
  }
  return displaced;
}

void SaveStarts(Transaction& tx, const std::vector<AgentSession*>& sessions) {
  std::vector<LeaseHolder> started;
  for (const AgentSession* session : sessions) {
    for (const auto& [id, granted] : session->leases) {
      if (granted.started && !granted.is_over()) started.push_back(session->HolderOf(id));
    }
  }
  MarkStarted(tx, started);
}

// Only a machine error is tried again on the same node: the rest would only fail again.
void RetryIfNodeMayBeAtFault(Transaction& tx, const AgentSession& session, std::int64_t lease_id) {
  const GrantedLease& granted = session.leases.at(lease_id);
  const v1::Report& report = granted.report.value();
  bool by_machine = false;
  std::vector<int> unfit_for;
  bool is_doubtful = false;
  for (const v1::Outcome& outcome : report.outcomes()) {
    for (int w = 0; w < outcome.measurements_size(); ++w) {
      const v1::Measurement& measurement = outcome.measurements(w);
      by_machine = by_machine || measurement.status() == v1::TRIAL_STATUS_MACHINE_ERROR;
      if (measurement.node_fault() == v1::NODE_FAULT_UNFIT) unfit_for.push_back(w);
      is_doubtful = is_doubtful || measurement.blameless() ||
                    measurement.node_fault() != v1::NODE_FAULT_UNSPECIFIED;
    }
  }
  const LeaseHolder holder = session.HolderOf(lease_id);
  if (!by_machine && !is_doubtful) {
    // What it lacks can then only be a newer header or library.
    if (report.inputs().lacking()) PassLeaseOn(tx, holder, {.attempts = kAttemptsAtCompileError});
    return;
  }
  Handover handover;
  if (unfit_for.empty() || !MarkUnfit(tx, holder, unfit_for)) {
    // An agent gives its limit only with a lack that it is sure of.
    const bool lacks = report.inputs().memory_limit_bytes() != 0;
    handover.attempts = lacks ? kAttemptsAtLack : kAttemptsAtFailure;
  }
  if (PassLeaseOn(tx, holder, handover) || !by_machine) return;
  RetryLease(tx, holder,
             {.attempts = kAttemptsAtFailure,
              .device_uuid = session.ProvenanceOf(granted).device_uuid,
              .pause = kPauseAtMachineError});
}

void ContinueInputCheck(Transaction& tx, const LeaseHolder& holder, const v1::Report& report) {
  const bool has_measurements =
      !report.outcomes().empty() && !report.outcomes(0).measurements().empty();
  if (has_measurements || !AnswerInputCheck(tx, holder, report)) return;
  const Handover handover{.attempts = kAttemptsAtLack, .patience = kPatienceAtInputCheck};
  if (!PassLeaseOn(tx, holder, handover) && HasUntriedAgent(tx, holder)) DoubtLacks(tx, holder);
}

void SaveReports(Transaction& tx, const std::vector<AgentSession*>& sessions) {
  std::vector<LeaseHolder> released;
  std::vector<LeaseHolder> holders;
  std::map<std::pair<std::int64_t, std::int64_t>, const AgentSession*> reporters;
  for (const AgentSession* session : sessions) {
    for (const auto& [id, granted] : session->leases) {
      if (granted.released) released.push_back(session->HolderOf(id));
      if (!granted.report) continue;
      RetryIfNodeMayBeAtFault(tx, *session, id);
      ContinueInputCheck(tx, session->HolderOf(id), *granted.report);
      holders.push_back(session->HolderOf(id));
      reporters[{id, granted.epoch}] = session;
    }
  }
  ReleaseLeases(tx, released);

  std::vector<ReportedLease> reports;
  for (auto& [id, item] : TakeLeases(tx, holders)) {
    const AgentSession& session = *reporters.at({id, item.lease.id().epoch()});
    const GrantedLease& granted = session.leases.at(id);
    reports.push_back({.item = std::move(item),
                       .report = granted.report.value(),
                       .provenance = session.ProvenanceOf(granted)});
  }
  StoreReports(tx, std::move(reports));
}

void SavePresence(Transaction& tx, const AgentSession& session, const ExchangeTerms& terms) {
  if (session.said_goodbye) {
    RemoveAgent(tx, session.stream);
  } else if (session.broken) {
    DisconnectAgent(tx, session.stream,
                    std::min<std::chrono::nanoseconds>(kTimeToReturn, terms.lease_duration));
  } else if (session.devices_changed) {
    DescribeAgent(tx, session.stream, session.hello.value(), session.offers);
  }
}

// Leases may have been withdrawn, or granted by a transaction whose commit went unconfirmed.
std::vector<std::pair<AgentSession*, std::int64_t>> Audit(
    Transaction& tx, const std::vector<AgentSession*>& sessions) {
  std::map<std::string, const AgentSession*> by_agent;
  std::vector<std::string> agents;
  for (const AgentSession* session : sessions) {
    by_agent[session->stream.agent_id] = session;
    agents.push_back(session->stream.agent_id);
  }
  std::set<std::pair<const AgentSession*, std::int64_t>> confirmed;
  std::vector<LeaseHolder> never_sent;
  for (const HeldLease& held : ReadHeldLeases(tx, agents)) {
    const AgentSession* session = by_agent.at(held.holder.agent_id);
    const auto known = session->leases.find(held.holder.id);
    if (known != session->leases.end() && known->second.epoch == held.holder.epoch) {
      confirmed.emplace(session, held.holder.id);
    } else {
      never_sent.push_back(held.holder);
    }
  }
  ReleaseLeases(tx, never_sent);

  std::vector<std::pair<AgentSession*, std::int64_t>> revoked;
  for (AgentSession* session : sessions) {
    for (const auto& [id, granted] : session->leases) {
      if (!granted.is_over() && !confirmed.contains({session, id})) {
        revoked.emplace_back(session, id);
      }
    }
  }
  return revoked;
}

Outcome Commit(Transaction& tx, const std::vector<AgentSession*>& sessions,
               const ExchangeTerms& terms, FairShare& share) {
  Outcome outcome;
  // An audit is only right for a stream that is still its agent's current one.
  if (terms.renew || terms.audit) outcome.displaced = Renew(tx, sessions, terms);
  if (terms.renew || std::ranges::any_of(sessions, &AgentSession::broken)) SaveStarts(tx, sessions);
  SaveReports(tx, sessions);

  std::vector<AgentSession*> staying;
  for (AgentSession* session : sessions) {
    SavePresence(tx, *session, terms);
    if (!session->said_goodbye && !session->broken && !outcome.displaced.contains(session)) {
      staying.push_back(session);
    }
  }
  if (terms.audit) outcome.revoked = Audit(tx, staying);
  std::erase_if(staying,
                [&](const AgentSession* each) { return TimeLeft(*each, terms).count() <= 0; });
  if (terms.renew) {
    std::set<std::int64_t> jobs;
    for (const AgentSession* each : staying) jobs.insert(each->jobs.begin(), each->jobs.end());
    if (!jobs.empty()) outcome.ended_jobs = FindEndedJobs(tx, {jobs.begin(), jobs.end()});
  }
  outcome.matches = FillFreeSlots(tx, staying, share);
  return outcome;
}

void Answer(const std::vector<AgentSession*>& sessions, Outcome& outcome, FairShare& share,
            Instant now) {
  for (AgentSession* session : sessions) {
    session->devices_changed = false;
    std::erase_if(session->leases, [&](const auto& entry) {
      const auto& [id, granted] = entry;
      if (granted.report) session->Acknowledge(id, granted.epoch);
      if (granted.charge && granted.report) share.Settle(*granted.charge, granted.device_time);
      if (granted.charge && granted.released) share.Refund(*granted.charge);
      return granted.is_over();
    });
  }
  for (const auto& [session, id] : outcome.revoked) {
    session->Revoke(id, session->leases.at(id).epoch);
    session->leases.erase(id);
  }
  for (auto& [session, granted, lease] : outcome.matches) {
    share.Book(granted.charge.value(), now);
    granted.epoch = lease.id().epoch();
    granted.grant_time = now;
    session->leases[lease.id().id()] = std::move(granted);
    session->jobs.insert(session->devices[lease.device()].job_id = lease.job_id());
    *session->unsent.emplace_back().mutable_lease() = std::move(lease);
  }
  for (AgentSession* session : sessions) {
    for (const std::int64_t id : outcome.ended_jobs) {
      if (session->jobs.erase(id) > 0) session->unsent.emplace_back().set_job_ended(id);
    }
    session->Flush();
  }
}

}  // namespace

std::vector<AgentSession*> Exchange(Database& database, const std::vector<AgentSession*>& sessions,
                                    const ExchangeTerms& terms, FairShare& share) {
  if (sessions.empty()) return {};
  Outcome outcome =
      database.Transact([&](Transaction& tx) { return Commit(tx, sessions, terms, share); });
  Answer(sessions, outcome, share, terms.clock.Now());

  std::vector<AgentSession*> over;
  for (AgentSession* session : sessions) {
    if (session->said_goodbye || session->broken) {
      const LogScope scope(session->FieldsForLog());
      spdlog::info("the agent on {} {}", session->hello.value().host(),
                   session->said_goodbye ? "has stopped" : "lost its connection");
      session->link->End(std::nullopt);
    } else if (outcome.displaced.contains(session)) {
      session->link->End(Error(Error::Code::kUnavailable, "the agent's leases have expired"));
    } else {
      continue;
    }
    over.push_back(session);
  }
  return over;
}

void ExpireLeases(Database& database) {
  const Expiry expiry = database.Transact([](Transaction& tx) {
    Expiry found = ExpireAgents(tx, kMostLosses);
    std::vector<ReportedLease> reports;
    reports.reserve(found.abandoned.size());
    for (const AbandonedLease& lease : found.abandoned) {
      reports.push_back(GiveUp(lease, kMostLosses));
    }
    StoreReports(tx, std::move(reports));
    ForgetAgentsOfEndedJobs(tx);
    return found;
  });
  for (const ExpiredAgent& agent : expiry.agents) {
    const LogScope scope({.agent = agent.id, .host = agent.host});
    spdlog::warn("the agent on {} is gone, and loses its leases: {}", agent.host, agent.leases);
  }
  for (const AbandonedLease& lease : expiry.abandoned) {
    const LogScope scope({.job = lease.item.lease.job_id(), .host = lease.provenance.host});
    spdlog::warn("giving up a lease that has lost {} agents", lease.losses.all);
  }
}

}  // namespace tunefleet::server
