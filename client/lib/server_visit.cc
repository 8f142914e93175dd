#include "client/lib/server_visit.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "client/lib/own_target.h"
#include "client/local/run_folder.h"
#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/wire/encoding.h"
#include "platform/dial/dial.h"
#include "platform/fork_guard/fork_guard.h"
#include "platform/system/host.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::library {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// In case a proxy holds the headers back. The answer is there already.
constexpr std::chrono::seconds kLongestWaitForWatch(1);

// The servers that have missed a deadline in the last few seconds.
class SlowServers {
 public:
  static SlowServers& OfProcess() {
    static auto& servers = *new SlowServers;  // Never destroyed: see DevicesOf.
    return servers;
  }

  void Add(const std::string& address, milliseconds deadline) {
    const MutexLock lock(mutex_);
    delays_[address] = {deadline, steady_clock::now() + kRest};
  }

  [[nodiscard]] bool WouldMiss(const std::string& address, milliseconds deadline) {
    const MutexLock lock(mutex_);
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

  Mutex mutex_;
  std::map<std::string, Delay> delays_ GUARDED_BY(mutex_);
};

std::string LocalServerAddress() {
  const client::RunFolder folder(TunefleetHome());
  const auto state = client::IsLocked(folder.supervisor_lock()) ? folder.ReadState() : std::nullopt;
  // A home folder may be shared by the nodes of a cluster, but its socket is not.
  if (state && !state->address.empty() && state->host == HostName()) return state->address;
  throw Error(Error::Code::kUnavailable,
              "TUNEFLEET_SERVER is not set and the local server is not running");
}

// Not kInvalidArgument, which is about the query: its cached answer is still good.
Credentials CredentialsOfProcess() try {
  return Credentials::Read(AccessSettings::FromEnvironment());
} catch (const Error& error) {
  throw Error(Error::Code::kUnauthenticated, error.what());
}

}  // namespace

std::string NamedServer(const std::string& given) {
  return given.empty() ? GetEnv("TUNEFLEET_SERVER").value_or("") : given;
}

Allowance::Allowance(milliseconds deadline)
    : deadline_(std::clamp<milliseconds>(deadline, {}, std::chrono::hours(24))) {
  RequireCleanFork();
}

v1::Target Allowance::FindTarget(const TargetChoice& choice) {
  const Clock::time_point start = Clock::now();
  v1::Target target = OwnTarget(choice, deadline_);
  discovery_ += Clock::now() - start;
  return target;
}

Allowance::Clock::time_point Allowance::EndOfWaiting() const {
  const Clock::duration fifth = Clock::duration(deadline_) / 5;
  return start_ + deadline_ - std::min<Clock::duration>(fifth, milliseconds(100)) +
         std::max(discovery_ - 2 * fifth, {});
}

ServerVisit::ServerVisit(const std::string& named, const Allowance& allowance)
    : addresses_(named.empty() ? LocalServerAddress() : named), allowance_(allowance) {
  for (const std::string& address : SplitAddresses(addresses_)) {
    servers_.push_back(ParseAddress(address));
  }
  if (allowance.deadline() == milliseconds(0)) {
    throw Error(Error::Code::kUnavailable, "the deadline leaves no time to ask the server");
  }
  if (SlowServers::OfProcess().WouldMiss(addresses_, allowance.deadline())) {
    throw Error(Error::Code::kUnavailable,
                fmt::format("the server at {} did not answer in time a moment ago", addresses_));
  }
  if (!named.empty()) credentials_ = CredentialsOfProcess();
}

void ServerVisit::Call(const std::string& method, const google::protobuf::MessageLite& request,
                       google::protobuf::MessageLite& reply) {
  const Deadline start = steady_clock::now();
  const Deadline end = allowance_.EndOfWaiting();
  for (;; ++current_) {
    const auto untried = [this] { return static_cast<std::int64_t>(servers_.size() - current_); };
    const auto end_of_share = [&] {
      return steady_clock::now() + (end - steady_clock::now()) / untried();
    };
    try {
      if (!channel_ && servers_[current_].ips.empty()) {
        const std::vector<ServerAddress> routes = RoutesTo(servers_[current_], end_of_share());
        const auto place = servers_.erase(servers_.end() - untried());
        servers_.insert(place, routes.begin(), routes.end());
      }
      const Deadline own_end = end_of_share();
      if (!channel_) channel_.emplace(servers_[current_], own_end, credentials_);
      if (reply.ParseFromString(
              channel_->Call("/tunefleet.v1." + method, CanonicalBytes(request), own_end))) {
        return;
      }
      throw Error(Error::Code::kUnavailable, "its reply cannot be read");
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable &&
          error.code() != Error::Code::kUnauthenticated) {
        throw;
      }
      channel_.reset();
      if (untried() > 1) continue;
      if (steady_clock::now() - start > (end - start) / 2) {
        SlowServers::OfProcess().Add(addresses_, allowance_.deadline());
      }
      throw Error(error.code(), fmt::format("the server at {}: {}", addresses_, error.what()));
    }
  }
}

std::string ServerVisit::Source() const {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}", '\0', addresses_, credentials_.token,
                     credentials_.ca_pem, credentials_.identity.chain_pem,
                     credentials_.identity.key_pem, credentials_.insecure);
}

Fd ServerVisit::WatchForChange(std::uint64_t generation) try {
  if (!channel_) return {};
  v1::AwaitChangeRequest request;
  request.set_generation(generation);
  return channel_->LeavePending(
      "/tunefleet.v1.LookupService/AwaitChange", request.SerializeAsString(),
      std::min(allowance_.EndOfWaiting(), DeadlineIn(kLongestWaitForWatch)));
} catch (const Error&) {
  return {};
}

}  // namespace tunefleet::library
