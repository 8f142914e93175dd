#include "server/scheduler/dispatch/fair_share.h"

#include <algorithm>
#include <tuple>

namespace tunefleet::server {
namespace {

constexpr FairShare::Seconds kSlice(0.5);
constexpr FairShare::Seconds kTimeOfUnknownLease(1);
constexpr FairShare::Seconds kLeastTimeOfLease(1e-3);
constexpr double kWeightOfLatestLease = 0.125;

}  // namespace

FairShare::Draft::Draft(FairShare& share, std::vector<WaitingJob> jobs, int devices)
    : jobs_(std::move(jobs)), most_lead_(kSlice * devices) {
  for (const WaitingJob& job : jobs_) {
    const Accounts real = share.AccountsOf(job);
    const Accounts& copy = accounts_.emplace_back(copy_.AccountsOf(job));
    copy.level.clock = real.level.clock;
    copy.submitter.next = real.submitter.next;
    copy.submitter.clock = real.submitter.clock;
    copy.job = real.job;
  }
}

std::optional<std::size_t> FairShare::Draft::FindFirst(const SubmitterAccount* submitter) const {
  const auto rank = [this](std::size_t index) {
    const Accounts& accounts = accounts_[index];
    return std::tuple(-std::int64_t{jobs_[index].priority}, accounts.submitter.next,
                      accounts.job.next, jobs_[index].job_id);
  };
  std::optional<std::size_t> first;
  for (std::size_t index = 0; index < jobs_.size(); ++index) {
    if (submitter != nullptr && submitter != &accounts_[index].submitter) continue;
    if (jobs_[index].waiting > 0 && (!first || rank(index) < rank(*first))) first = index;
  }
  return first;
}

std::optional<FairShare::Draft::Pick> FairShare::Draft::Continue(std::int64_t job_id) {
  const std::size_t index = std::ranges::find(jobs_, job_id, &WaitingJob::job_id) - jobs_.begin();
  if (index == jobs_.size() || jobs_[index].waiting == 0) return std::nullopt;
  const Accounts& own = accounts_[index];
  const Accounts& first = accounts_[FindFirst(nullptr).value()];
  const Seconds jobs_clock = accounts_[FindFirst(&own.submitter).value()].JobDue();
  if (&first.level != &own.level || own.SubmitterDue() > first.SubmitterDue() + most_lead_ ||
      own.JobDue() > jobs_clock + most_lead_) {
    return std::nullopt;
  }
  return Take(index, first.SubmitterDue(), jobs_clock);
}

std::optional<FairShare::Draft::Pick> FairShare::Draft::Next() {
  const std::optional<std::size_t> first = FindFirst(nullptr);
  if (!first) return std::nullopt;
  return Take(*first, accounts_[*first].SubmitterDue(), accounts_[*first].JobDue());
}

FairShare::Draft::Pick FairShare::Draft::Take(std::size_t index, Seconds submitters_clock,
                                              Seconds jobs_clock) {
  const Seconds usual = accounts_[index].job.usual_time;
  const Charge charge{.job = jobs_[index],
                      .time = usual.count() > 0 ? usual : kTimeOfUnknownLease,
                      .submitters_clock = submitters_clock,
                      .jobs_clock = jobs_clock};
  copy_.Book(charge, {});
  --jobs_[index].waiting;
  return {index, charge};
}

void FairShare::Book(const Charge& charge, Instant now) {
  const Accounts accounts = AccountsOf(charge.job);
  accounts.level.clock = std::max(accounts.level.clock, charge.submitters_clock);
  accounts.submitter.clock = std::max(accounts.submitter.clock, charge.jobs_clock);
  accounts.submitter.next = accounts.SubmitterDue() + charge.time;
  accounts.job.next = accounts.JobDue() + charge.time;
  accounts.submitter.last_charge = accounts.job.last_charge = now;
}

void FairShare::Settle(const Charge& charge, Seconds used) {
  used = std::max(used, kLeastTimeOfLease);
  const Accounts accounts = AccountsOf(charge.job);
  accounts.Add(used - charge.time);
  Seconds& usual = accounts.job.usual_time;
  usual += (used - usual) * (usual.count() > 0 ? kWeightOfLatestLease : 1);
}

FairShare::Accounts FairShare::AccountsOf(const WaitingJob& job) {
  Level& level = levels_[{job.target_id, job.priority}];
  SubmitterAccount& submitter = level.submitters[job.submitter];
  return {.level = level, .submitter = submitter, .job = submitter.jobs[job.job_id]};
}

void FairShare::Accounts::Add(Seconds time) const {
  submitter.next += time;
  job.next += time;
}

void FairShare::Forget(Instant before) {
  const auto is_old = [&](const auto& entry) { return entry.second.last_charge < before; };
  for (auto& [key, level] : levels_) {
    std::erase_if(level.submitters, is_old);
    for (auto& [name, submitter] : level.submitters) std::erase_if(submitter.jobs, is_old);
  }
  std::erase_if(levels_, [](const auto& entry) { return entry.second.submitters.empty(); });
}

}  // namespace tunefleet::server
