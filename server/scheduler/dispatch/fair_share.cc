#include "server/scheduler/dispatch/fair_share.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace tunefleet::server {
namespace {

constexpr FairShare::Seconds kTimeOfUnknownLease(1);
constexpr FairShare::Seconds kLeastTimeOfLease(1e-3);
constexpr double kWeightOfLatestLease = 0.125;

}  // namespace

std::pair<std::size_t, FairShare::Advance> FairShare::Pick(const std::vector<Claim>& claims) {
  // Of those that are due, the one that has been so for longest goes first.
  std::optional<std::tuple<std::int64_t, Seconds, Seconds, std::int64_t, std::size_t>> first;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    const Claim& claim = claims[index];
    if (claim.waiting <= 0) continue;
    SubmitterAccount& submitter =
        contests_[{claim.target_id, claim.priority}].submitters[claim.submitter];
    const std::tuple rank(-std::int64_t{claim.priority}, submitter.next,
                          submitter.jobs[claim.job_id].next, claim.job_id, index);
    if (!first || rank < *first) first = rank;
  }
  const std::size_t index = std::get<std::size_t>(first.value());
  const Claim& claim = claims[index];
  Contest& contest = contests_[{claim.target_id, claim.priority}];
  SubmitterAccount& submitter = contest.submitters[claim.submitter];
  JobAccount& job = submitter.jobs[claim.job_id];
  contest.clock = submitter.next = std::max(submitter.next, contest.clock);
  submitter.clock = job.next = std::max(job.next, submitter.clock);

  Advance advance{.target_id = claim.target_id,
                  .priority = claim.priority,
                  .submitter = claim.submitter,
                  .job_id = claim.job_id,
                  .time = job.usual_time.count() > 0 ? job.usual_time : kTimeOfUnknownLease};
  Charge(advance, advance.time);
  return {index, std::move(advance)};
}

void FairShare::Settle(const Advance& advance, Seconds used) {
  used = std::max(used, kLeastTimeOfLease);
  Seconds& usual = Charge(advance, used - advance.time).usual_time;
  usual += (used - usual) * (usual.count() > 0 ? kWeightOfLatestLease : 1);
}

void FairShare::Refund(const Advance& advance) { Charge(advance, -advance.time); }

FairShare::JobAccount& FairShare::Charge(const Advance& advance, Seconds time) {
  SubmitterAccount& submitter =
      contests_[{advance.target_id, advance.priority}].submitters[advance.submitter];
  JobAccount& job = submitter.jobs[advance.job_id];
  submitter.next += time;
  job.next += time;
  submitter.last_charge = job.last_charge = Clock::now();
  return job;
}

void FairShare::Forget(Clock::time_point before) {
  const auto is_old = [&](const auto& entry) { return entry.second.last_charge < before; };
  for (auto& [key, contest] : contests_) {
    std::erase_if(contest.submitters, is_old);
    for (auto& [name, submitter] : contest.submitters) std::erase_if(submitter.jobs, is_old);
  }
  std::erase_if(contests_, [](const auto& entry) { return entry.second.submitters.empty(); });
}

}  // namespace tunefleet::server
