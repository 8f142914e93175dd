#include "server/store/trouble.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <map>

#include "core/base/mutex.h"
#include "core/base/text.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::seconds kTroubleLasts(10);
constexpr std::chrono::minutes kPauseBetweenComplaints(1);
constexpr std::size_t kMostCauseBytes = 500;
constexpr std::string_view kDiskIsFull = "the database's disk is full";

std::string DescribeTrouble(Trouble trouble, const std::string& cause) {
  switch (trouble) {
    case Trouble::kFull:
      return fmt::format("{}; an admin can enlarge it, or run `tunectl gc --older-than 0` ({})",
                         kDiskIsFull, cause);
    case Trouble::kTimeout:
      return "the database has cut a statement short; see its statement_timeout and "
             "lock_timeout (" +
             cause + ")";
    case Trouble::kDenied:
      return "the database turns the server's user down (" + cause + ")";
    case Trouble::kAway:
      break;
  }
  return "the database is away: " + cause;
}

struct Troubles {
  using Clock = std::chrono::steady_clock;

  static Troubles& OfProcess() {
    static auto& troubles = *new Troubles;  // Never destroyed: threads may fail during the exit.
    return troubles;
  }

  Mutex mutex;
  std::map<Trouble, Clock::time_point> quiet_until GUARDED_BY(mutex);
  std::string hold_up GUARDED_BY(mutex);
  Clock::time_point held_up_until GUARDED_BY(mutex);
  Clock::time_point full_until GUARDED_BY(mutex);
};

}  // namespace

DatabaseError::DatabaseError(Trouble trouble, const std::string& cause)
    : Error(
          Code::kUnavailable,
          DescribeTrouble(trouble, CleanText(cause.substr(0, cause.find('\n')), kMostCauseBytes))),
      trouble_(trouble) {}

void NoteTrouble(const DatabaseError& error, bool holds_up_tuning) {
  CountTrouble(error.trouble());
  // The planner logs an outage and its end, and whoever can ask for a status finds it over.
  if (error.trouble() == Trouble::kAway) return;
  Troubles& troubles = Troubles::OfProcess();
  const Troubles::Clock::time_point now = Troubles::Clock::now();
  const MutexLock lock(troubles.mutex);
  if (error.trouble() == Trouble::kFull) troubles.full_until = now + kTroubleLasts;
  if (holds_up_tuning) {
    troubles.hold_up = std::string("an admin: ") + error.what();
    troubles.held_up_until = now + kTroubleLasts;
  }
  if (now < troubles.quiet_until[error.trouble()]) return;
  troubles.quiet_until[error.trouble()] = now + kPauseBetweenComplaints;
  spdlog::error("{}", error.what());
}

std::string RecentHoldUp() {
  Troubles& troubles = Troubles::OfProcess();
  const MutexLock lock(troubles.mutex);
  return Troubles::Clock::now() < troubles.held_up_until ? troubles.hold_up : "";
}

bool IsDiskFull(const std::string& hold_up) {
  Troubles& troubles = Troubles::OfProcess();
  const MutexLock lock(troubles.mutex);
  return Troubles::Clock::now() < troubles.full_until ||
         hold_up.find(kDiskIsFull) != std::string::npos;
}

}  // namespace tunefleet::server
