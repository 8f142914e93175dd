#include "core/search/model/posterior.h"

#include <utility>

namespace tunefleet {

Posterior::Posterior(Covariance covariance, Eigen::Index max_tried, Eigen::Index max_candidates)
    : covariance_(std::move(covariance)),
      max_candidates_(max_candidates),
      tried_(max_tried, covariance_.weights.size() + covariance_.trend_variances.size()),
      candidates_(0, tried_.cols()),
      started_factor_(max_tried),
      finished_factor_(max_tried) {}

void Posterior::Reserve(Eigen::Index candidates, Eigen::Index tried) {
  constexpr Eigen::Index kSpareRows = 256;
  constexpr Eigen::Index kSpareColumns = 8;
  const Eigen::Index rows =
      candidates > between_.rows() ? candidates + kSpareRows : between_.rows();
  const Eigen::Index columns = tried > between_.cols() ? tried + kSpareColumns : between_.cols();
  candidates_.conservativeResize(rows, Eigen::NoChange);
  between_.conservativeResize(rows, columns);
  whitened_.conservativeResize(rows, columns);
  variance_.conservativeResize(rows);
}

void Posterior::Start(const ModelInputs& input) {
  const Eigen::Index column = tried_count_;
  Reserve(candidate_count_, column + 1);
  started_factor_.Append(covariance_.Between(tried(), input), covariance_.Own(input)[0],
                         covariance_.Nugget());
  tried_.row(tried_count_++) = input;

  const Eigen::VectorXf row = started_factor_.LastRow();
  Eigen::VectorXf added = covariance_.Between(candidates(), input);
  between_.col(column).head(candidate_count_) = added;
  added.noalias() -= whitened_.topLeftCorner(candidate_count_, column) * row.head(column);
  added /= row[column];
  whitened_.col(column).head(candidate_count_) = added;
  variance_.head(candidate_count_) -= added.array().square();
}

void Posterior::Finish(Eigen::Index tried) {
  const ModelInputs input = tried_.row(tried);
  const Eigen::VectorXf between = covariance_.Between(tried_.topRows(tried_count_), input);
  finished_factor_.Append(between(finished_), between[tried], covariance_.Nugget());
  finished_.push_back(tried);
}

void Posterior::AddCandidates(const ModelInputs& inputs) {
  const Eigen::Index count = inputs.rows();
  Reserve(candidate_count_ + count, tried_count_);
  Eigen::MatrixXf added = covariance_.Between(inputs, tried());
  candidates_.middleRows(candidate_count_, count) = inputs;
  between_.block(candidate_count_, 0, count, tried_count_) = added;
  started_factor_.Whiten(added);
  whitened_.block(candidate_count_, 0, count, tried_count_) = added;
  variance_.segment(candidate_count_, count) =
      covariance_.Own(inputs) - added.array().square().rowwise().sum();
  candidate_count_ += count;
}

Eigen::ArrayXf Posterior::Mean(const Eigen::VectorXf& residuals) const {
  Eigen::VectorXf weights = Eigen::VectorXf::Zero(tried_count_);
  weights(finished_) = finished_factor_.Solve(residuals);
  return between_.topLeftCorner(candidate_count_, tried_count_) * weights;
}

Eigen::ArrayXf Posterior::Variance() const { return variance_.head(candidate_count_).max(1e-6F); }

}  // namespace tunefleet
