#include "agent/runner/neighbours.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "core/language/language.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostVariedAxes = 8;
constexpr std::int64_t kMostValuesTried = 4200;  // Past the second multiple of 2,048.

// A prime above the width of a warp, or one for values that are themselves small.
std::int64_t SmallOddValue(std::int64_t value) { return value > 64 ? 37 : 3; }

// True if the right outputs come from a run with the baseline's launch.
bool NeedsBaseline(const Plan& plan) {
  const v1::Reference& reference = plan.job().verify().reference();
  return plan.compares_with_baseline() ||
         !(reference.has_launch() || IsHostLanguage(reference.kernel().language()));
}

std::vector<std::uint64_t> SizesOf(const ResolvedConfig& resolved) {
  std::vector<std::uint64_t> sizes;
  for (const ResolvedArgument& argument : resolved.arguments) sizes.push_back(argument.count);
  for (const ResolvedStep& step : resolved.steps) {
    sizes.insert(sizes.end(), step.launch.grid.begin(), step.launch.grid.end());
  }
  return sizes;
}

class NeighbourFinder {
 public:
  NeighbourFinder(const Plan& plan, const std::vector<Values>& contenders, const Values& workload,
                  const Values& limits)
      : plan_(plan), contenders_(contenders), workload_(workload), limits_(limits) {}

  void Vary(const std::string& name, std::int64_t value) {
    const bool resizes = Resizes(name, value);
    if (!resizes && value < 2) return;  // A flag.
    if (resizes) sizes_.emplace_back(name, value);
    for (std::size_t contender = 0; contender < contenders_.size(); ++contender) {
      const auto add = [&](std::int64_t other) {
        Values workload = With(name, other);
        if (other < 1 || other == value || !Allows(contender, workload)) return false;
        Add(contender, {std::move(workload), other <= value / 2, resizes});
        return true;
      };
      const std::int64_t small = SmallOddValue(value);
      const bool odd = small < value && add(small);
      const int near = static_cast<int>(add(value + 1)) + static_cast<int>(add(value - 1));
      // Of two multiples in a row, one is an odd multiple.
      int wanted = odd || near == 2 ? 0 : 2;
      for (std::int64_t other = small; wanted > 0 && other < kMostValuesTried && other <= 4 * value;
           ++other) {
        if (add(other)) --wanted;
      }
    }
  }

  std::vector<Neighbour> Finish() {
    for (std::size_t contender = 0; contender < contenders_.size(); ++contender)
      VaryAllSizes(contender);
    std::ranges::stable_partition(found_, &Neighbour::small);
    return std::move(found_);
  }

 private:
  // A product of sizes keeps its factors while one of them does. They all differ, too.
  void VaryAllSizes(std::size_t contender) {
    Values workload = workload_;
    std::int64_t changed = 0;
    for (const auto& [name, value] : sizes_) {
      Values next = workload;
      const std::int64_t odd = SmallOddValue(value) + 2 * changed;
      next[name] = odd;
      if (odd >= value || !Allows(contender, next)) continue;
      workload = std::move(next);
      ++changed;
    }
    if (changed > 1) Add(contender, {std::move(workload), /*small=*/true, /*resizes=*/true});
  }

  void Add(std::size_t contender, Neighbour neighbour) {
    auto found = std::ranges::find(found_, neighbour.workload, &Neighbour::workload);
    if (found == found_.end()) found = found_.insert(found, std::move(neighbour));
    if (std::ranges::count(found->contenders, contender) == 0)
      found->contenders.push_back(contender);
  }

  [[nodiscard]] Values With(const std::string& name, std::int64_t value) const {
    Values workload = workload_;
    workload[name] = value;
    return workload;
  }

  [[nodiscard]] bool Allows(std::size_t contender, const Values& workload) const {
    const WorkloadGroup group{{workload}, {1}};
    return plan_.Admits(contenders_[contender], group, limits_) &&
           (!NeedsBaseline(plan_) || plan_.Admits(contenders_.front(), group, limits_));
  }

  [[nodiscard]] bool Resizes(const std::string& name, std::int64_t value) const try {
    const Values& config = contenders_.front();
    return SizesOf(plan_.Resolve(config, workload_, limits_)) !=
           SizesOf(plan_.Resolve(config, With(name, 2 * value), limits_));
  } catch (const Error&) {
    return false;
  }

  const Plan& plan_;
  const std::vector<Values>& contenders_;
  const Values& workload_;
  const Values& limits_;
  std::vector<std::pair<std::string, std::int64_t>> sizes_;
  std::vector<Neighbour> found_;
};

}  // namespace

std::vector<Neighbour> NeighboursOf(const Plan& plan, const std::vector<Values>& contenders,
                                    const Values& workload, const Values& limits) {
  const v1::Job& job = plan.job();
  if (job.has_command() || !job.verify().expected().empty() ||
      plan.verification() == v1::VERIFICATION_NONE)
    return {};
  NeighbourFinder finder(plan, contenders, workload, limits);
  const v1::Usage usage = plan.UsageFor(workload);
  // A file that has half as many elements as an integer says may well follow that integer.
  std::int64_t least_value = 1;
  const ResolvedConfig baseline = plan.Resolve(contenders.front(), workload, limits);
  for (const ResolvedArgument& argument : baseline.arguments) {
    if (!std::holds_alternative<FileContents>(argument.contents)) continue;
    least_value = std::max(least_value, 2 * static_cast<std::int64_t>(argument.count) + 1);
  }
  std::size_t axes = 0;
  for (const auto& [name, given] : workload) {
    const auto* value = std::get_if<std::int64_t>(&given);
    if (value == nullptr || *value < least_value ||
        *value > std::numeric_limits<std::int64_t>::max() / 4 ||
        std::ranges::count(usage.flags(), name) > 0 ||
        std::ranges::count(job.specialize(), name, &v1::Parameter::name) > 0) {
      continue;
    }
    if (axes++ < kMostVariedAxes) finder.Vary(name, *value);
  }
  return finder.Finish();
}

}  // namespace tunefleet::agent
