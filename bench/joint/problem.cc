#include "bench/joint/problem.h"

#include <algorithm>
#include <ctime>
#include <map>
#include <set>
#include <utility>

#include "core/search/cover.h"
#include "core/search/history.h"

namespace tunefleet::bench {
namespace {

double CpuMs() { return 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The time of each config that was tried, on each workload.
using Times = std::map<Point, std::vector<std::optional<double>>>;

double ScoreOf(const Problem& problem, const Times& times, std::size_t at_most) {
  CostTable table;
  for (const auto& [point, row] : times) table.push_back(row);
  const std::vector<Cover> covers =
      ChooseCovers(table, std::vector<double>(problem.size(), 1), at_most);
  double sum = 0;
  for (std::size_t w = 0; w < problem.size() && !covers.empty(); ++w) {
    if (const auto row = covers.back().serving[w]) sum += problem[w].optimum_ms() / *table[*row][w];
  }
  return sum / static_cast<double>(problem.size());
}

Tally Search(const Problem& problem, const Trials& trials, Times& times) {
  JointSetup setup{.members = {},
                   .seed = trials.seed,
                   .options = trials.options,
                   .max_configs = trials.max_configs,
                   .at_most = trials.at_most};
  for (const Workload& workload : problem) {
    setup.members.push_back({.space = workload.space(), .budget = trials.budget});
  }
  const auto strategy = MakeJointStrategy("auto", setup);
  Random finishing_order(~trials.seed);
  std::vector<JointStrategy::Proposal> pending;
  Tally tally;
  for (double asks = 1;; ++asks) {
    const double start_ms = CpuMs();
    const std::optional<JointStrategy::Proposal> proposal = strategy->Ask();
    const double ask_ms = CpuMs() - start_ms;
    tally.mean_ask_ms += (ask_ms - tally.mean_ask_ms) / asks;
    tally.slowest_ask_ms = std::max(tally.slowest_ask_ms, ask_ms);
    if (proposal) pending.push_back(*proposal);
    if (pending.empty()) break;
    if (proposal && pending.size() < trials.pending) continue;

    std::swap(pending[finishing_order.Below(pending.size())], pending.back());
    const auto& [point, members] = pending.back();
    auto [row, is_new] = times.try_emplace(point, problem.size());
    for (const std::size_t member : members) {
      const std::optional<double> time_ms = row->second[member] = problem[member].TimeMs(point);
      strategy->Charge(member, point, std::exchange(is_new, false) ? trials.compile_ms : 0,
                       time_ms.value_or(0));
      strategy->Tell(member, point, time_ms);
    }
    pending.pop_back();
  }
  tally.score = ScoreOf(problem, times, trials.at_most.value_or(problem.size()));
  tally.configs = static_cast<double>(times.size());
  return tally;
}

}  // namespace

Workload::Workload(std::shared_ptr<const Space> space, Timer time_ms)
    : space_(std::move(space)), time_ms_(std::move(time_ms)), optimum_ms_(kFailedCost) {
  for (std::uint64_t rank = 0; rank < space_->size(); ++rank) {
    optimum_ms_ = std::min(optimum_ms_, TimeMs(space_->At(rank)).value_or(kFailedCost));
  }
}

Tally SearchJointly(const Problem& problem, const Trials& trials) {
  Times times;
  return Search(problem, trials, times);
}

Tally SearchSeparately(const Problem& problem, const Trials& trials) {
  Tally tally;
  std::set<Point> configs;
  for (const Workload& workload : problem) {
    Times times;
    const Tally one = Search({workload}, trials, times);
    tally.score += one.score / static_cast<double>(problem.size());
    tally.mean_ask_ms += one.mean_ask_ms / static_cast<double>(problem.size());
    tally.slowest_ask_ms = std::max(tally.slowest_ask_ms, one.slowest_ask_ms);
    for (const auto& [point, row] : times) configs.insert(point);
  }
  tally.configs = static_cast<double>(configs.size());
  return tally;
}

}  // namespace tunefleet::bench
