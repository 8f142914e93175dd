#pragma once

#include <Eigen/Core>
#include <vector>

#include "core/search/model/gaussian_process.h"

namespace tunefleet {

// A Gaussian process's belief about some candidates, brought up to date in O(tried * candidates)
// for each trial. A config lowers the variance around it as soon as it starts, which spreads
// pending trials out, and moves the mean once it finishes.
class Posterior {
 public:
  Posterior(Covariance covariance, Eigen::Index max_tried, Eigen::Index max_candidates);

  // Tried configs and candidates are each numbered from 0, in the order given.
  void Start(const ModelInputs& input);
  void Finish(Eigen::Index tried);
  void AddCandidates(const ModelInputs& inputs);

  // The candidates' means, given a residual for each finished config in the order of finishing.
  [[nodiscard]] Eigen::ArrayXf Mean(const Eigen::VectorXf& residuals) const;
  [[nodiscard]] Eigen::ArrayXf Variance() const;

  [[nodiscard]] auto candidates() const { return candidates_.topRows(candidate_count_); }
  [[nodiscard]] auto tried() const { return tried_.topRows(tried_count_); }
  [[nodiscard]] Eigen::Index room_for_tried() const { return tried_.rows() - tried_count_; }
  [[nodiscard]] Eigen::Index room_for_candidates() const {
    return max_candidates_ - candidate_count_;
  }
  [[nodiscard]] const Covariance& covariance() const { return covariance_; }

 private:
  // The candidates' matrices are most of a search's memory, so they grow as they are needed.
  void Reserve(Eigen::Index candidates, Eigen::Index tried);

  Covariance covariance_;
  Eigen::Index max_candidates_;
  ModelInputs tried_;
  ModelInputs candidates_;
  Eigen::Index tried_count_ = 0;
  Eigen::Index candidate_count_ = 0;
  std::vector<Eigen::Index> finished_;
  GrowingCholesky started_factor_;
  GrowingCholesky finished_factor_;
  Eigen::MatrixXf between_;   // k(candidate, tried)
  Eigen::MatrixXf whitened_;  // The rows of `between_`, whitened by `started_factor_`.
  Eigen::ArrayXf variance_;
};

}  // namespace tunefleet
