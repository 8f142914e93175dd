#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/search/history.h"
#include "core/search/model/posterior.h"
#include "core/search/model/warm_start.h"
#include "core/search/proposer.h"

namespace tunefleet {

// One fitted model of a search, and a pool of candidates that it rates. It follows the search for a
// limited number of trials, and is then replaced. Its cost does not grow with the space, nor with
// the history, of which it holds a bounded selection.
class Surrogate {
 public:
  // `pool` holds the first candidates, and begins with random ones. The context and `warm_start`
  // outlive the surrogate.
  Surrogate(const SearchContext& search, const WarmStart& warm_start, std::span<const Point> pool);

  // Takes in what has happened since the last call. False if it is time for a new surrogate.
  [[nodiscard]] bool CatchUp();

  // Skips configs that are candidates already or in the history, and those past its capacity.
  void AddCandidates(std::span<const Point> points);

  [[nodiscard]] const std::vector<Point>& candidates() const { return candidates_; }
  [[nodiscard]] std::optional<Eigen::Index> CandidateRow(const Point& point) const;

  // The `count` best of the finished configs, or all if there are fewer.
  [[nodiscard]] std::vector<Point> Leaders(std::size_t count) const;

  // These three have a value for each candidate, which is -infinity if it has been started.
  [[nodiscard]] Eigen::ArrayXf Expected() const;  // Before any result.
  // Relative to the candidate's remoteness. A Gaussian process is always least sure of the corners
  // of a space, since they are furthest from all else; but a corner's rank is no more uncertain
  // than another config's.
  [[nodiscard]] Eigen::ArrayXf Variance() const;
  // The logarithm of the expected improvement, with the standard deviation times `exploration`.
  // At least one trial has finished.
  [[nodiscard]] Eigen::ArrayXf LogImprovement(float exploration) const;

  // For each candidate, the logarithm of the effort of trying it, less that of a typical trial.
  [[nodiscard]] Eigen::ArrayXf LogEffort() const;

 private:
  struct Selection;
  Surrogate(const SearchContext& search, const WarmStart& warm_start, std::span<const Point> pool,
            const Selection& selection);

  void Start(const Point& point, const ModelInputs& input);
  void Finish(const Point& point);
  void UpdateTargets();
  [[nodiscard]] Eigen::ArrayXf Masked(Eigen::ArrayXf values) const;

  const History& history_;
  const WarmStart& warm_start_;
  Posterior posterior_;
  std::size_t started_read_;
  std::size_t finished_read_;
  std::size_t refit_at_;  // A count of finished trials.

  std::unordered_map<Point, Eigen::Index, PointHash> tried_rows_;
  std::vector<Eigen::Index> finished_rows_;
  std::vector<Point> finished_;
  std::vector<double> costs_;
  std::vector<double> second_costs_;
  Eigen::VectorXf targets_;
  std::vector<float> log_efforts_;  // NaN where it is not known.

  std::vector<Point> candidates_;
  std::unordered_map<Point, Eigen::Index, PointHash> candidate_rows_;
  std::vector<Eigen::Index> taken_rows_;
  ModelInputs sample_;  // The first few candidates, which stand for the space.
  std::vector<float> remoteness_;
};

}  // namespace tunefleet
