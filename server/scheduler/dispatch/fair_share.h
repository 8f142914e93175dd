#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/scheduler/clock.h"
#include "server/store/leases.h"

namespace tunefleet::server {

// Decides whose lease is next on a target. The highest priority goes first. Within it, submitters
// get equal shares of device time, and so do the jobs of one submitter. Time that someone leaves
// unused is not saved up, and time that nobody else wanted is not held against its user.
//
// This is start-time fair queueing, with each lease charged in advance at what its job's leases
// have been taking. It does no I/O. Not thread-safe.
class FairShare {
 public:
  using Seconds = std::chrono::duration<double>;

  // What a lease is charged in advance.
  struct Charge {
    WaitingJob job;
    Seconds time{};
    // When the first submitter in line was due, and the first of this submitter's jobs.
    Seconds submitters_clock{};
    Seconds jobs_clock{};
  };

  class Draft;

  // The lease has been granted.
  void Book(const Charge& charge, Instant now);
  // It kept its device busy for so long.
  void Settle(const Charge& charge, Seconds used);
  // It did not run.
  void Refund(const Charge& charge) { AccountsOf(charge.job).Add(-charge.time); }

  // Drops the accounts that have not been charged since then.
  void Forget(Instant before);

 private:
  // An account's time runs on the clock of those that it competes with: it is due when that clock
  // has reached `next`.
  struct Account {
    Seconds next{};
    Instant last_charge{};
  };
  struct JobAccount : Account {
    Seconds usual_time{};  // Zero until a lease has been settled.
  };
  struct SubmitterAccount : Account {
    Seconds clock{};
    std::map<std::int64_t, JobAccount> jobs;
  };
  struct Level {
    Seconds clock{};
    std::map<std::string, SubmitterAccount> submitters;
  };

  struct Accounts {
    Level& level;
    SubmitterAccount& submitter;
    JobAccount& job;

    [[nodiscard]] Seconds SubmitterDue() const { return std::max(submitter.next, level.clock); }
    [[nodiscard]] Seconds JobDue() const { return std::max(job.next, submitter.clock); }
    void Add(Seconds time) const;
  };

  [[nodiscard]] Accounts AccountsOf(const WaitingJob& job);

  std::map<std::pair<std::int64_t, int>, Level> levels_;  // By target and priority.
};

// Shares out one target's free slots on a copy of the accounts, since the transaction that grants
// the leases may fail or be repeated.
class FairShare::Draft {
 public:
  struct Pick {
    std::size_t index = 0;  // Among the jobs.
    Charge charge;
  };

  Draft(FairShare& share, std::vector<WaitingJob> jobs, int devices);

  // A device stays with its job until that is a slice of time ahead of its share on every device.
  // Nothing once it is, or has no lease waiting.
  [[nodiscard]] std::optional<Pick> Continue(std::int64_t job_id);
  // The job that is first in line. Nothing once none is waiting.
  [[nodiscard]] std::optional<Pick> Next();

  // That job has no more leases after all.
  void Withdraw(std::size_t index) { jobs_[index].waiting = 0; }

 private:
  // Among the jobs of `submitter`, or all.
  [[nodiscard]] std::optional<std::size_t> FindFirst(const SubmitterAccount* submitter) const;
  [[nodiscard]] Pick Take(std::size_t index, Seconds submitters_clock, Seconds jobs_clock);

  FairShare copy_;
  std::vector<WaitingJob> jobs_;
  std::vector<Accounts> accounts_;  // In the copy.
  Seconds most_lead_;
};

}  // namespace tunefleet::server
