#include "server/scheduler/dispatch/fair_share.h"

#include <algorithm>
#include <tuple>

namespace tunefleet::server {
namespace {

constexpr FairShare::Seconds kTimeOfUnknownLease(1);
constexpr FairShare::Seconds kLeastTimeOfLease(1e-3);
constexpr double kWeightOfLatestLease = 0.125;

}  // namespace

FairShare::Lineup::Lineup(FairShare& share, std::vector<Claim> claims)
    : claims_(std::move(claims)) {
  accounts_.reserve(claims_.size());
  for (const Claim& claim : claims_) accounts_.push_back(share.AccountsOf(claim));
}

std::optional<std::pair<std::size_t, FairShare::Advance>> FairShare::Lineup::Pick() {
  const auto rank = [this](std::size_t index) {
    return std::tuple(-std::int64_t{claims_[index].priority}, accounts_[index].submitter.next,
                      accounts_[index].job.next, claims_[index].job_id);
  };
  std::optional<std::size_t> first;
  for (std::size_t index = 0; index < claims_.size(); ++index) {
    if (claims_[index].waiting > 0 && (!first || rank(index) < rank(*first))) first = index;
  }
  if (!first) return std::nullopt;

  const auto& [contest, submitter, job] = accounts_[*first];
  contest.clock = submitter.next = std::max(submitter.next, contest.clock);
  submitter.clock = job.next = std::max(job.next, submitter.clock);
  const Seconds time = job.usual_time.count() > 0 ? job.usual_time : kTimeOfUnknownLease;
  accounts_[*first].Charge(time);
  --claims_[*first].waiting;
  return std::pair(*first, Advance{.claim = claims_[*first], .time = time});
}

void FairShare::Settle(const Advance& advance, Seconds used) {
  used = std::max(used, kLeastTimeOfLease);
  const Accounts accounts = AccountsOf(advance.claim);
  accounts.Charge(used - advance.time);
  Seconds& usual = accounts.job.usual_time;
  usual += (used - usual) * (usual.count() > 0 ? kWeightOfLatestLease : 1);
}

void FairShare::Refund(const Advance& advance) { AccountsOf(advance.claim).Charge(-advance.time); }

FairShare::Accounts FairShare::AccountsOf(const Claim& claim) {
  Contest& contest = contests_[{claim.target_id, claim.priority}];
  SubmitterAccount& submitter = contest.submitters[claim.submitter];
  return {.contest = contest, .submitter = submitter, .job = submitter.jobs[claim.job_id]};
}

void FairShare::Accounts::Charge(Seconds time) const {
  submitter.next += time;
  job.next += time;
  submitter.last_charge = job.last_charge = Clock::now();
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
