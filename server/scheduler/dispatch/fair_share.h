#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  // What a lease was charged in advance.
  struct Advance {
    Claim claim;
    Seconds time{};
  };

  class Lineup;

  // The lease kept its device busy for so long.
  void Settle(const Advance& advance, Seconds used);
  // The lease did not run.
  void Refund(const Advance& advance);

  // Drops the accounts that have not been charged since then.
  void Forget(Clock::time_point before);

 private:
  // An account's time runs on the clock of those that it competes with: it is due when that clock,
  // which shows when the latest pick was due, has reached `next`.
  struct Account {
    Seconds next{};
    Clock::time_point last_charge = Clock::now();
  };
  struct JobAccount : Account {
    Seconds usual_time{};  // Zero until a lease has been settled.
  };
  struct SubmitterAccount : Account {
    Seconds clock{};
    std::map<std::int64_t, JobAccount> jobs;
  };
  struct Contest {
    Seconds clock{};
    std::map<std::string, SubmitterAccount> submitters;
  };

  struct Accounts {
    Contest& contest;
    SubmitterAccount& submitter;
    JobAccount& job;

    void Charge(Seconds time) const;
  };

  [[nodiscard]] Accounts AccountsOf(const Claim& claim);

  std::map<std::pair<std::int64_t, int>, Contest> contests_;  // By target and priority.
};

// The claims on one target, while its free slots are shared out. It must not outlast a Forget.
class FairShare::Lineup {
 public:
  Lineup(FairShare& share, std::vector<Claim> claims);

  // Charges for the next lease, and gives the index of its claim. Nothing once none is waiting.
  [[nodiscard]] std::optional<std::pair<std::size_t, Advance>> Pick();

  // That claim has no more leases after all.
  void Withdraw(std::size_t index) { claims_[index].waiting = 0; }

 private:
  std::vector<Claim> claims_;
  std::vector<Accounts> accounts_;
};

}  // namespace tunefleet::server
