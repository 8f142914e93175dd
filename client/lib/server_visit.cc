#include "client/lib/server_visit.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "client/lib/own_target.h"
#include "client/local/local_server.h"
#include "core/base/error.h"
#include "platform/system/host.h"

namespace tunefleet::library {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// The servers that have missed a deadline in the last few seconds.
class SlowServers {
 public:
  static SlowServers& OfProcess() {
    static auto& servers = *new SlowServers;  // Never destroyed: see DevicesOf.
    return servers;
  }

  void Add(const std::string& address, milliseconds deadline) {
    const std::scoped_lock lock(mutex_);
    delays_[address] = {deadline, steady_clock::now() + kRest};
  }

  [[nodiscard]] bool WouldMiss(const std::string& address, milliseconds deadline) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(delays_, [](const auto& slow) { return slow.second.end < steady_clock::now(); });
    const auto delay = delays_.find(address);
    return delay != delays_.end() && deadline <= delay->second.missed;
  }

 private:
  static constexpr std::chrono::seconds kRest{3};
  struct Delay {
    milliseconds missed;
    steady_clock::time_point end;
  };

  std::mutex mutex_;
  std::map<std::string, Delay> delays_;
};

}  // namespace

std::string NamedServer(const std::string& given) {
  return given.empty() ? GetEnv("TUNEFLEET_SERVER").value_or("") : given;
}

std::string LocalServerAddress() {
  const std::optional<client::LocalState> state = client::LocalServer(TunefleetHome()).State();
  // A home folder may be shared by the nodes of a cluster, but its socket is not.
  if (state && !state->address.empty() && state->host == HostName()) return state->address;
  throw Error(Error::Code::kUnavailable,
              "TUNEFLEET_SERVER is not set and the local server is not running");
}

Allowance::Allowance(milliseconds deadline)
    : deadline_(std::clamp<milliseconds>(deadline, {}, std::chrono::hours(24))) {}

v1::Target Allowance::FindTarget(const TargetChoice& choice) {
  const Clock::time_point start = Clock::now();
  v1::Target target = OwnTarget(choice);
  discovery_ += Clock::now() - start;
  return target;
}

Allowance::Clock::time_point Allowance::EndOfWaiting() const {
  const Clock::duration fifth = Clock::duration(deadline_) / 5;
  return start_ + deadline_ - std::min<Clock::duration>(fifth, milliseconds(100)) +
         std::max(discovery_ - 2 * fifth, {});
}

void VisitServer(const std::string& address, const Allowance& allowance,
                 const std::function<void(client::Connection&)>& use) {
  const milliseconds deadline = allowance.deadline();
  if (deadline == milliseconds(0)) {
    throw Error(Error::Code::kUnavailable, "the deadline leaves no time to ask the server");
  }
  if (SlowServers::OfProcess().WouldMiss(address, deadline)) {
    throw Error(Error::Code::kUnavailable,
                fmt::format("the server at {} did not answer in time a moment ago", address));
  }
  const auto start = steady_clock::now();
  const auto wait = allowance.EndOfWaiting() - start;
  try {
    client::Connection connection({.address = address, .patience = {}, .end = start + wait});
    use(connection);
  } catch (const Error&) {
    if (steady_clock::now() - start > wait / 2) SlowServers::OfProcess().Add(address, deadline);
    throw;
  }
}

}  // namespace tunefleet::library
