// Choosing a cover is a facility location problem. Each size is built greedily and then improved by
// swaps, from a few first picks.

#include "core/search/cover.h"

#include <algorithm>
#include <numeric>

namespace tunefleet {
namespace {

using Rows = std::vector<std::size_t>;

class CoverSearch {
 public:
  CoverSearch(const CostTable& costs, const std::vector<double>& weights)
      : costs_(costs), shares_(weights), winners_(weights.size()) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& share : shares_) share = total > 0 ? share / total : 0;
    for (std::size_t row = 0; row < costs.size(); ++row) Serve(row, winners_);
    // More than any mean, so that serving one more workload always comes first.
    constexpr double kWorthOfServing = 2;
    for (std::size_t row = 0; row < costs.size(); ++row) {
      std::vector<double>& worths = worths_.emplace_back(shares_.size(), 0);
      for (std::size_t w = 0; w < shares_.size(); ++w) {
        if (costs[row][w]) worths[w] = kWorthOfServing + shares_[w] * Score(row, w);
      }
    }
  }

  // No pick at all, and the winners of some workloads.
  [[nodiscard]] std::vector<Rows> Starts() const {
    constexpr std::size_t kMostStarts = 8;
    std::vector<Rows> starts = {{}};
    const std::size_t step = (winners_.size() + kMostStarts - 1) / kMostStarts;
    for (std::size_t w = 0; w < winners_.size(); w += step) {
      if (!winners_[w]) continue;
      const Rows start = {*winners_[w]};
      if (std::ranges::count(starts, start) == 0) starts.push_back(start);
    }
    return starts;
  }

  // Adds the row that gains most. False if none gains.
  bool Extend(Rows& rows) const {
    const std::vector<Service> services = Services(rows);
    std::optional<std::size_t> best;
    double best_gain = kLeastGain;
    for (std::size_t row = 0; row < worths_.size(); ++row) {
      double gain = 0;
      for (std::size_t w = 0; w < services.size(); ++w) {
        gain += std::max(worths_[row][w] - services[w].best, 0.0);
      }
      if (gain <= best_gain) continue;
      best = row;
      best_gain = gain + kLeastGain;
    }
    if (best) rows.push_back(*best);
    return best.has_value();
  }

  // Swaps one row for another for as long as that gains.
  [[nodiscard]] Rows Swapped(Rows rows) const {
    std::vector<Service> services = Services(rows);
    std::vector<double> losses(rows.size());  // Of giving up each place to the new row.
    std::size_t row = 0;
    for (std::size_t fruitless = 0; fruitless < worths_.size() && !rows.empty(); ++fruitless) {
      std::ranges::fill(losses, 0);
      double gain = 0;
      for (std::size_t w = 0; w < services.size(); ++w) {
        const auto& [place, best, second] = services[w];
        gain += std::max(worths_[row][w] - best, 0.0);
        losses[place] += std::max(best - std::max(worths_[row][w], second), 0.0);
      }
      const auto least = std::ranges::min_element(losses);
      if (gain - *least > kLeastGain) {
        rows[least - losses.begin()] = row;
        services = Services(rows);
        fruitless = 0;
      }
      row = (row + 1) % worths_.size();
    }
    return rows;
  }

  [[nodiscard]] bool Beats(const Rows& one, const Rows& other) const {
    return Worth(one) > Worth(other) + kLeastGain;
  }

  [[nodiscard]] Cover Describe(const Rows& rows) const {
    Cover cover{.serving = std::vector<std::optional<std::size_t>>(shares_.size()), .worst = 1};
    for (const std::size_t row : rows) Serve(row, cover.serving);
    for (std::size_t w = 0; w < shares_.size(); ++w) {
      const double score = cover.serving[w] ? Score(*cover.serving[w], w) : 0;
      cover.mean += shares_[w] * score;
      cover.worst = std::min(cover.worst, score);
    }
    return cover;
  }

 private:
  static constexpr double kLeastGain = 1e-9;  // Above the rounding of a sum.

  // What the best and the second best of some rows are worth to one workload.
  struct Service {
    std::size_t place = 0;  // Of the best, among the rows.
    double best = 0;
    double second = 0;
  };

  [[nodiscard]] double Score(std::size_t row, std::size_t w) const {
    return *costs_[*winners_[w]][w] / *costs_[row][w];
  }

  // Gives the row each workload on which it is the fastest so far.
  void Serve(std::size_t row, std::vector<std::optional<std::size_t>>& serving) const {
    for (std::size_t w = 0; w < serving.size(); ++w) {
      const std::optional<double>& cost = costs_[row][w];
      if (cost && (!serving[w] || *cost < *costs_[*serving[w]][w])) serving[w] = row;
    }
  }

  [[nodiscard]] std::vector<Service> Services(const Rows& rows) const {
    std::vector<Service> services(shares_.size());
    for (std::size_t place = 0; place < rows.size(); ++place) {
      for (std::size_t w = 0; w < services.size(); ++w) {
        const double worth = worths_[rows[place]][w];
        Service& service = services[w];
        if (worth > service.best) {
          service = {.place = place, .best = worth, .second = service.best};
        } else {
          service.second = std::max(service.second, worth);
        }
      }
    }
    return services;
  }

  [[nodiscard]] double Worth(const Rows& rows) const {
    double worth = 0;
    for (const Service& service : Services(rows)) worth += service.best;
    return worth;
  }

  const CostTable& costs_;
  std::vector<double> shares_;  // The weights, adding up to 1.
  std::vector<std::optional<std::size_t>> winners_;
  std::vector<std::vector<double>> worths_;
};

}  // namespace

std::vector<Cover> ChooseCovers(const CostTable& costs, const std::vector<double>& weights,
                                std::size_t at_most) {
  // A larger cover has so many ways to improve that its first pick no longer matters.
  constexpr std::size_t kLargestRestarted = 8;
  const CoverSearch search(costs, weights);
  std::vector<Rows> starts = search.Starts();
  std::vector<Cover> covers;
  Rows best;
  while (covers.size() < at_most && search.Extend(best)) {
    best = search.Swapped(best);
    if (best.size() > kLargestRestarted) starts.clear();
    for (Rows& start : starts) {
      if (start.size() < best.size()) search.Extend(start);
      if (Rows swapped = search.Swapped(start); search.Beats(swapped, best)) best = swapped;
    }
    covers.push_back(search.Describe(best));
  }
  return covers;
}

}  // namespace tunefleet
