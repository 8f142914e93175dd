#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/search/strategy.h"

namespace tunefleet {

// One of the searches that a JointStrategy serves. Their spaces have the same parameters and
// values, so a Point means the same config in each, but constraints may leave it out of some.
struct JointMember {
  std::shared_ptr<const Space> space;
  Values workload = {};
  double weight = 1;
  std::uint64_t budget = 200;  // It is proposed no more trials than this, adopted ones included.
  std::vector<Prior> priors = {};
};

struct JointSetup {
  std::vector<JointMember> members;  // At least one.
  std::uint64_t seed = 0;
  Values options = {};
  // Different configs over all members, adopted ones included.
  std::optional<std::uint64_t> max_configs = {};
  // If set, the aim is that so many configs serve all members between them.
  std::optional<std::size_t> at_most = {};
};

// Chooses configs for several workloads of one kernel on one target, and for each config the
// workloads to time it on. Members are named by their index. Otherwise it is used as a Strategy is.
class JointStrategy {
 public:
  struct Proposal {
    Point point;
    std::vector<std::size_t> members;  // Ascending, and never empty.
  };

  virtual ~JointStrategy() = default;

  // Trials that are pending from now on. The config may have been tried on other members before.
  // Nothing if no trial is left to make; while some are pending, that may change.
  [[nodiscard]] virtual std::optional<Proposal> Ask() = 0;

  virtual void Adopt(std::size_t member, const Point& point) = 0;
  virtual void Tell(std::size_t member, const Point& point, std::optional<double> cost) = 0;
  // `compile_ms` is 0 if the trial shared an earlier compilation.
  virtual void Charge(std::size_t member, const Point& point, double compile_ms, double run_ms) = 0;
  virtual void TellSecond(std::size_t member, const Point& point, double cost) = 0;

  // The trial, which has been started, counts against neither the member's budget nor
  // `max_configs`. At most once for each trial, before Tell.
  virtual void Refund(std::size_t member, const Point& point) = 0;

  // The member wants no more trials.
  virtual void Close(std::size_t member) = 0;
};

// Any strategy can be joint. Only `auto` learns which members a config is worth timing on. With one
// member and no `max_configs`, it proposes just what MakeStrategy's would.
[[nodiscard]] std::unique_ptr<JointStrategy> MakeJointStrategy(std::string_view name,
                                                               const JointSetup& setup);

}  // namespace tunefleet
