#include "server/scheduler/dispatch/exchange.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "core/job/check_version.h"
#include "server/scheduler/dispatch/matching.h"
#include "server/scheduler/dispatch/reports.h"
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
  std::set<const Session*> displaced;  // Expired, or connected again elsewhere.
  std::vector<std::pair<Session*, std::int64_t>> revoked;
  std::vector<Match> matches;
};

std::chrono::nanoseconds TimeLeft(const Session& session, const ExchangeTerms& terms) {
  return terms.lease_duration - (std::chrono::steady_clock::now() - session.last_heard);
}

std::set<const Session*> Renew(Transaction& tx, const std::vector<Session*>& sessions,
                               const ExchangeTerms& terms) {
  std::vector<AgentStream> streams;
  std::vector<std::chrono::nanoseconds> durations;
  for (const Session* session : sessions) {
    streams.push_back(session->stream);
    durations.push_back(TimeLeft(*session, terms));
  }
  const std::set<std::string> current = RenewAgents(tx, streams, durations);
  std::set<const Session*> displaced;
  for (const Session* session : sessions) {
    if (!current.contains(session->stream.stream)) displaced.insert(session);
  }
  return displaced;
}

void SaveStarts(Transaction& tx, const std::vector<Session*>& sessions) {
  std::vector<Holding> started;
  for (const Session* session : sessions) {
    for (const auto& [id, assignment] : session->assignments) {
      if (assignment.started && !assignment.is_over()) started.push_back(session->HoldingOf(id));
    }
  }
  MarkStarted(tx, started);
}

// Only a machine error is tried again on the same node: the rest would only fail again.
void RetryIfNodeMayBeAtFault(Transaction& tx, const Session& session, std::int64_t lease_id) {
  const Assignment& assignment = session.assignments.at(lease_id);
  const v1::Report& report = assignment.report.value();
  bool by_machine = false;
  bool is_unfit = false;
  bool is_doubtful = false;
  for (const v1::Outcome& outcome : report.outcomes()) {
    for (const v1::Measurement& measurement : outcome.measurements()) {
      by_machine = by_machine || measurement.status() == v1::TRIAL_STATUS_MACHINE_ERROR;
      is_unfit = is_unfit || measurement.node_fault() == v1::NODE_FAULT_UNFIT;
      is_doubtful = is_doubtful || measurement.blameless() ||
                    measurement.node_fault() != v1::NODE_FAULT_UNSPECIFIED;
    }
  }
  const Holding holding = session.HoldingOf(lease_id);
  if (!by_machine && !is_doubtful) {
    // What it lacks can then only be a newer header or library.
    if (report.inputs().lacking()) PassLeaseOn(tx, holding, {.attempts = kAttemptsAtCompileError});
    return;
  }
  Handover handover;
  if (!is_unfit || !MarkUnfit(tx, holding)) {
    // An agent gives its limit only with a lack that it is sure of.
    const bool lacks = report.inputs().memory_limit_bytes() != 0;
    handover.attempts = lacks ? kAttemptsAtLack : kAttemptsAtFailure;
  }
  if (PassLeaseOn(tx, holding, handover) || !by_machine) return;
  RetryLease(tx, holding,
             {.attempts = kAttemptsAtFailure,
              .device_uuid = session.ProvenanceOf(assignment).device_uuid,
              .pause = kPauseAtMachineError});
}

void ContinueInputCheck(Transaction& tx, const Holding& holding, const v1::Report& report) {
  const bool has_measurements =
      !report.outcomes().empty() && !report.outcomes(0).measurements().empty();
  if (has_measurements || !AnswerInputCheck(tx, holding, report)) return;
  const Handover handover{.attempts = kAttemptsAtLack, .patience = kPatienceAtInputCheck};
  if (!PassLeaseOn(tx, holding, handover) && HasUntriedAgent(tx, holding)) DoubtLacks(tx, holding);
}

bool HasOlderCheck(const v1::Hello& hello) {
  return !hello.version().empty() && hello.check_version() < kCheckVersion;
}

void SaveReports(Transaction& tx, const std::vector<Session*>& sessions) {
  std::vector<Holding> released;
  std::vector<Holding> reported;
  std::map<std::pair<std::int64_t, std::int64_t>, const Session*> reporters;
  for (const Session* session : sessions) {
    for (const auto& [id, assignment] : session->assignments) {
      if (assignment.released) released.push_back(session->HoldingOf(id));
      if (!assignment.report) continue;
      RetryIfNodeMayBeAtFault(tx, *session, id);
      ContinueInputCheck(tx, session->HoldingOf(id), *assignment.report);
      reported.push_back(session->HoldingOf(id));
      reporters[{id, assignment.epoch}] = session;
    }
  }
  ReleaseLeases(tx, released);

  std::vector<Delivery> deliveries;
  for (auto& [id, errand] : TakeLeases(tx, reported)) {
    const Session& session = *reporters.at({id, errand.lease.id().epoch()});
    const Assignment& assignment = session.assignments.at(id);
    deliveries.push_back({.errand = std::move(errand),
                          .report = assignment.report.value(),
                          .provenance = session.ProvenanceOf(assignment),
                          .has_older_check = HasOlderCheck(session.hello.value())});
  }
  StoreDeliveries(tx, std::move(deliveries));
}

void SavePresence(Transaction& tx, const Session& session, const ExchangeTerms& terms) {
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
std::vector<std::pair<Session*, std::int64_t>> Audit(Transaction& tx,
                                                     const std::vector<Session*>& sessions) {
  std::map<std::string, const Session*> by_agent;
  std::vector<std::string> agents;
  for (const Session* session : sessions) {
    by_agent[session->stream.agent_id] = session;
    agents.push_back(session->stream.agent_id);
  }
  std::set<std::pair<const Session*, std::int64_t>> confirmed;
  std::vector<Holding> never_sent;
  for (const HeldLease& held : ReadHeldLeases(tx, agents)) {
    const Session* session = by_agent.at(held.holding.agent_id);
    const auto known = session->assignments.find(held.holding.id);
    if (known != session->assignments.end() && known->second.epoch == held.holding.epoch) {
      confirmed.emplace(session, held.holding.id);
    } else {
      never_sent.push_back(held.holding);
    }
  }
  ReleaseLeases(tx, never_sent);

  std::vector<std::pair<Session*, std::int64_t>> revoked;
  for (Session* session : sessions) {
    for (const auto& [id, assignment] : session->assignments) {
      if (!assignment.is_over() && !confirmed.contains({session, id})) {
        revoked.emplace_back(session, id);
      }
    }
  }
  return revoked;
}

Outcome Commit(Transaction& tx, const std::vector<Session*>& sessions, const ExchangeTerms& terms,
               FairShare& share) {
  Outcome outcome;
  // An audit is only right for a stream that is still its agent's current one.
  if (terms.renew || terms.audit) outcome.displaced = Renew(tx, sessions, terms);
  if (terms.renew || std::ranges::any_of(sessions, &Session::broken)) SaveStarts(tx, sessions);
  SaveReports(tx, sessions);

  std::vector<Session*> staying;
  for (Session* session : sessions) {
    SavePresence(tx, *session, terms);
    if (!session->said_goodbye && !session->broken && !outcome.displaced.contains(session)) {
      staying.push_back(session);
    }
  }
  if (terms.audit) outcome.revoked = Audit(tx, staying);
  std::erase_if(staying, [&](const Session* each) { return TimeLeft(*each, terms).count() <= 0; });
  outcome.matches = FillFreeSlots(tx, staying, share);
  return outcome;
}

void Answer(const std::vector<Session*>& sessions, Outcome& outcome, FairShare& share) {
  for (Session* session : sessions) {
    session->devices_changed = false;
    std::erase_if(session->assignments, [&](const auto& entry) {
      const auto& [id, assignment] = entry;
      if (assignment.report) session->Acknowledge(id, assignment.epoch);
      if (assignment.advance && assignment.report) {
        share.Settle(*assignment.advance, assignment.device_time);
      }
      if (assignment.advance && assignment.released) share.Refund(*assignment.advance);
      return assignment.is_over();
    });
  }
  for (const auto& [session, id] : outcome.revoked) {
    session->Revoke(id, session->assignments.at(id).epoch);
    session->assignments.erase(id);
  }
  for (auto& [session, lease, suspect, advance] : outcome.matches) {
    session->assignments[lease.id().id()] = {.epoch = lease.id().epoch(),
                                             .device_index = lease.device(),
                                             .suspect = suspect,
                                             .advance = std::move(advance)};
    *session->unsent.emplace_back().mutable_lease() = std::move(lease);
  }
  for (Session* session : sessions) session->Flush();
}

}  // namespace

std::vector<Session*> Exchange(Database& database, const std::vector<Session*>& sessions,
                               const ExchangeTerms& terms, FairShare& share) {
  if (sessions.empty()) return {};
  Outcome outcome =
      database.Transact([&](Transaction& tx) { return Commit(tx, sessions, terms, share); });
  Answer(sessions, outcome, share);

  std::vector<Session*> over;
  for (Session* session : sessions) {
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
    std::vector<Delivery> deliveries;
    deliveries.reserve(found.abandoned.size());
    for (const AbandonedLease& lease : found.abandoned) {
      deliveries.push_back(GiveUp(lease, kMostLosses));
    }
    StoreDeliveries(tx, std::move(deliveries));
    ForgetAgentsOfEndedJobs(tx);
    return found;
  });
  for (const ExpiredAgent& agent : expiry.agents) {
    const LogScope scope({.agent = agent.id, .host = agent.host});
    spdlog::warn("the agent on {} is gone, and loses its leases: {}", agent.host, agent.leases);
  }
  for (const AbandonedLease& lease : expiry.abandoned) {
    const LogScope scope({.job = lease.errand.lease.job_id(), .host = lease.provenance.host});
    spdlog::warn("giving up a lease that has lost {} agents", lease.losses.all);
  }
}

}  // namespace tunefleet::server
