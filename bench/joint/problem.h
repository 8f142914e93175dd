#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/search/joint_strategy.h"

namespace tunefleet::bench {

// One workload of a kernel whose every time is known.
class Workload {
 public:
  // Gives nothing for a config that fails.
  using Timer = std::function<std::optional<double>(const Point&)>;

  Workload(std::shared_ptr<const Space> space, Timer time_ms);

  [[nodiscard]] const std::shared_ptr<const Space>& space() const { return space_; }
  [[nodiscard]] std::optional<double> TimeMs(const Point& point) const { return time_ms_(point); }
  [[nodiscard]] double optimum_ms() const { return optimum_ms_; }

 private:
  std::shared_ptr<const Space> space_;
  Timer time_ms_;
  double optimum_ms_;
};

// Their spaces have the same parameters.
using Problem = std::vector<Workload>;

struct Trials {
  std::uint64_t seed = 0;
  std::uint64_t budget = 200;  // Of each workload.
  std::optional<std::uint64_t> max_configs = {};
  std::optional<std::size_t> at_most = {};
  Values options = {};
  std::size_t pending = 1;  // Proposals at once, of which a random one finishes next.
  double compile_ms = 2000;
};

struct Tally {
  double score = 0;  // The mean over the workloads of the optimum's time over the winner's.
  double configs = 0;
  double mean_ask_ms = 0;  // CPU time.
  double slowest_ask_ms = 0;
};

// One search by `auto` of all workloads, or one of each.
[[nodiscard]] Tally SearchJointly(const Problem& problem, const Trials& trials);
[[nodiscard]] Tally SearchSeparately(const Problem& problem, const Trials& trials);

}  // namespace tunefleet::bench
