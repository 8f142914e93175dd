#include "core/search/model/gaussian_process.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace tunefleet {
namespace {

using Eigen::ArrayXf;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

// The marginal likelihood of some residuals, as a function of the covariance's hyperparameters.
// Those are packed as: the weights, the trend variances, the signal, the noise.
class Likelihood {
 public:
  Likelihood(const ModelInputs& inputs, Index features, VectorXf residuals)
      : size_(inputs.rows()),
        gaps_(size_ * (size_ - 1) / 2, features),
        trends_(inputs.rightCols(inputs.cols() - features)),
        residuals_(std::move(residuals)) {
    for (Index feature = 0; feature < features; ++feature) {
      const auto values = inputs.col(feature).array();
      for (Index row = 0; row < size_; ++row) {
        gaps_.col(feature).segment(FirstPair(row), Below(row)) =
            (values.tail(Below(row)) - values[row]).square().min(1.0F);
      }
    }
  }

  // The gradient of its logarithm by the hyperparameters' logarithms, unless rounding defeats it.
  [[nodiscard]] std::optional<ArrayXf> Gradient(const Covariance& covariance) const {
    const ArrayXf distance = (3 * (gaps_ * covariance.weights.matrix()).array()).sqrt();
    const ArrayXf decay = covariance.signal * (-distance).exp();
    const ArrayXf matern = (1 + distance) * decay;
    const Eigen::LLT<MatrixXf> factor(LowerMatrix(covariance, matern));
    if (factor.info() != Eigen::Success) return std::nullopt;

    // The gradient by K is half of this.
    const MatrixXf inverse_factor = factor.matrixL().solve(MatrixXf::Identity(size_, size_));
    const VectorXf solved = inverse_factor.transpose() * (inverse_factor * residuals_);
    MatrixXf slope = solved * solved.transpose();
    slope.noalias() -= inverse_factor.transpose() * inverse_factor;
    ArrayXf pair_slope(gaps_.rows());
    for (Index row = 0; row < size_; ++row) {
      pair_slope.segment(FirstPair(row), Below(row)) = slope.col(row).tail(Below(row));
    }

    const VectorXf by_distance = -1.5F * pair_slope * decay;
    const MatrixXf by_trend = slope * trends_;
    ArrayXf gradient(gaps_.cols() + trends_.cols() + 2);
    gradient << covariance.weights * (gaps_.transpose() * by_distance).array(),
        covariance.trend_variances / 2 *
            (by_trend.array() * trends_.array()).colwise().sum().transpose(),
        (pair_slope * matern).sum() + covariance.signal * slope.trace() / 2,
        covariance.noise * slope.trace() / 2;
    if (!gradient.allFinite()) return std::nullopt;
    return gradient;
  }

 private:
  // Pairs are stored row by row: each row with all the rows below it.
  [[nodiscard]] Index Below(Index row) const { return size_ - row - 1; }
  [[nodiscard]] Index FirstPair(Index row) const { return row * (2 * size_ - row - 1) / 2; }

  [[nodiscard]] MatrixXf LowerMatrix(const Covariance& covariance, const ArrayXf& matern) const {
    const MatrixXf scaled = trends_ * covariance.trend_variances.matrix().asDiagonal();
    MatrixXf matrix = scaled * trends_.transpose();
    for (Index row = 0; row < size_; ++row) {
      matrix(row, row) += 1 + covariance.signal + covariance.Nugget();
      matrix.col(row).tail(Below(row)).array() += 1 + matern.segment(FirstPair(row), Below(row));
    }
    return matrix;
  }

  Index size_;
  MatrixXf gaps_;  // min((x - y)^2, 1) for each pair and feature.
  MatrixXf trends_;
  VectorXf residuals_;
};

Covariance Rescaled(Covariance covariance, const ArrayXf& log_factors) {
  const ArrayXf factors = log_factors.exp();
  const Index features = covariance.weights.size();
  covariance.weights *= factors.head(features);
  covariance.trend_variances *= factors.segment(features, covariance.trend_variances.size());
  covariance.signal *= factors[factors.size() - 2];
  covariance.noise *= factors[factors.size() - 1];
  return covariance;
}

}  // namespace

MatrixXf Covariance::Between(const Eigen::Ref<const ModelInputs>& left,
                             const Eigen::Ref<const ModelInputs>& right) const {
  MatrixXf between(left.rows(), right.rows());
  ArrayXf distance(left.rows());
  for (Index row = 0; row < right.rows(); ++row) {
    distance.setZero();
    for (Index feature = 0; feature < weights.size(); ++feature) {
      distance +=
          weights[feature] * (left.col(feature).array() - right(row, feature)).square().min(1.0F);
    }
    distance = (3 * distance).sqrt();
    between.col(row) = 1 + signal * (1 + distance) * (-distance).exp();
    for (Index trend = 0; trend < trend_variances.size(); ++trend) {
      const Index column = weights.size() + trend;
      between.col(row) += trend_variances[trend] * right(row, column) * left.col(column);
    }
  }
  return between;
}

ArrayXf Covariance::Own(const Eigen::Ref<const ModelInputs>& inputs) const {
  const MatrixXf squares = inputs.rightCols(trend_variances.size()).array().square();
  return 1 + signal + (squares * trend_variances.matrix()).array();
}

ArrayXf Covariance::Remoteness(const Eigen::Ref<const ModelInputs>& inputs,
                               const Eigen::Ref<const ModelInputs>& sample) const {
  const Covariance plain{.weights = weights, .trend_variances = {}, .signal = signal};
  const float own = 1 + signal + Nugget();
  const float within = plain.Between(sample, sample).mean();
  const ArrayXf towards = plain.Between(inputs, sample).rowwise().mean();
  return (own - 2 * towards + within) / (own - within);
}

// Adam, on the logarithms, with a normal prior around the start.
Covariance FitCovariance(const Covariance& start, const ModelInputs& inputs,
                         const VectorXf& residuals) {
  constexpr Index kMaxRows = 128;
  constexpr int kSteps = 16;
  constexpr float kRate = 0.25F;
  constexpr float kMomentumDecay = 0.8F;
  constexpr float kScaleDecay = 0.95F;
  constexpr float kSpread = 1;

  const Index features = start.weights.size();
  std::vector<Index> rows(std::min(inputs.rows(), kMaxRows));
  for (Index row = 0; row < std::ssize(rows); ++row) {
    rows[row] = row * inputs.rows() / std::ssize(rows);
  }
  const Likelihood likelihood(inputs(rows, Eigen::indexing::all), features, residuals(rows));
  ArrayXf shift = ArrayXf::Zero(inputs.cols() + 2);
  ArrayXf momentum = shift;
  ArrayXf scale = shift;
  for (int step = 1; step <= kSteps; ++step) {
    const std::optional<ArrayXf> pull = likelihood.Gradient(Rescaled(start, shift));
    if (!pull) return start;
    const ArrayXf gradient = *pull - shift / (kSpread * kSpread);
    momentum = kMomentumDecay * momentum + (1 - kMomentumDecay) * gradient;
    scale = kScaleDecay * scale + (1 - kScaleDecay) * gradient.square();
    const auto steps = static_cast<float>(step);
    shift += kRate * momentum / (1 - std::pow(kMomentumDecay, steps)) /
             ((scale / (1 - std::pow(kScaleDecay, steps))).sqrt() + 1e-6F);
  }
  return Rescaled(start, shift);
}

Regression Regress(const Covariance& covariance, const ModelInputs& inputs,
                   const VectorXf& residuals) {
  const MatrixXf between = covariance.Between(inputs, inputs);
  GrowingCholesky factor(inputs.rows());
  for (Index row = 0; row < inputs.rows(); ++row) {
    factor.Append(between.col(row).head(row), between(row, row), covariance.Nugget());
  }
  MatrixXf inverse_factor = MatrixXf::Identity(inputs.rows(), inputs.rows());
  factor.Whiten(inverse_factor);
  const VectorXf weights = factor.Solve(residuals);
  // Leaving a row out misses it by its weight over its diagonal element of K^-1.
  const ArrayXf misses = weights.array() / inverse_factor.array().square().rowwise().sum();
  return {weights, misses};
}

void GrowingCholesky::Append(VectorXf between, float own, float nugget) {
  factor_.topLeftCorner(size_, size_).triangularView<Eigen::Lower>().solveInPlace(between);
  factor_.row(size_).head(size_) = between;
  factor_(size_, size_) = std::sqrt(std::max(own - between.squaredNorm(), 0.0F) + nugget);
  ++size_;
}

VectorXf GrowingCholesky::Solve(VectorXf targets) const {
  const auto lower = factor_.topLeftCorner(size_, size_).triangularView<Eigen::Lower>();
  lower.solveInPlace(targets);
  lower.transpose().solveInPlace(targets);
  return targets;
}

void GrowingCholesky::Whiten(Eigen::Ref<MatrixXf> rows) const {
  if (size_ == 0 || rows.rows() == 0) return;
  const auto lower = factor_.topLeftCorner(size_, size_).triangularView<Eigen::Lower>();
  lower.transpose().solveInPlace<Eigen::OnTheRight>(rows);
}

}  // namespace tunefleet
