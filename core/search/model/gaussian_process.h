#pragma once

#include <Eigen/Core>

namespace tunefleet {

// Configs as the model sees them, one to a row: first their features, then their trends.
using ModelInputs = Eigen::MatrixXf;

// How alike the results of two configs are expected to be:
//   k(x, y) = 1 + signal * Matern32(r) + sum of trend_variances * x * y over the trends
//   r^2     = sum of weights * min((x - y)^2, 1) over the features
// The cap makes a feature of whole numbers say only whether two values differ.
struct Covariance {
  Eigen::ArrayXf weights;
  Eigen::ArrayXf trend_variances;
  float signal = 1;
  float noise = 0.01F;

  // k for every row of `left` and of `right`. Quickest with the longer on the left.
  [[nodiscard]] Eigen::MatrixXf Between(const Eigen::Ref<const ModelInputs>& left,
                                        const Eigen::Ref<const ModelInputs>& right) const;

  // k(x, x) for every row.
  [[nodiscard]] Eigen::ArrayXf Own(const Eigen::Ref<const ModelInputs>& inputs) const;

  // How far each row lies from the configs of `sample`: the variance of its result less their mean
  // result, before any is known and without the trends. It is positive, and 1 for a typical one.
  [[nodiscard]] Eigen::ArrayXf Remoteness(const Eigen::Ref<const ModelInputs>& inputs,
                                          const Eigen::Ref<const ModelInputs>& sample) const;

  // What a measurement adds to k(x, x). Its floor keeps single precision stable.
  [[nodiscard]] float Nugget() const { return noise + 0.001F; }
};

// The covariance near `start` that best explains `residuals`, one for each row of `inputs`. Of
// many rows, it reads an evenly spaced selection.
[[nodiscard]] Covariance FitCovariance(const Covariance& start, const ModelInputs& inputs,
                                       const Eigen::VectorXf& residuals);

struct Regression {
  // The mean at some configs is `covariance.Between(configs, inputs) * weights`.
  Eigen::VectorXf weights;
  // By how much each residual differs from what all the others predict for it.
  Eigen::VectorXf misses;
};

[[nodiscard]] Regression Regress(const Covariance& covariance, const ModelInputs& inputs,
                                 const Eigen::VectorXf& residuals);

// The factor L of K = L L', for a covariance matrix K that grows by one config at a time.
class GrowingCholesky {
 public:
  explicit GrowingCholesky(Eigen::Index capacity) : factor_(capacity, capacity) {}

  // `between` is the new config's covariance with those before it; `own` is without the nugget.
  void Append(Eigen::VectorXf between, float own, float nugget);

  // K^-1 * targets.
  [[nodiscard]] Eigen::VectorXf Solve(Eigen::VectorXf targets) const;

  // Multiplies each row by L^-1.
  void Whiten(Eigen::Ref<Eigen::MatrixXf> rows) const;

  [[nodiscard]] Eigen::VectorXf LastRow() const { return factor_.row(size_ - 1).head(size_); }

 private:
  Eigen::MatrixXf factor_;
  Eigen::Index size_ = 0;
};

}  // namespace tunefleet
