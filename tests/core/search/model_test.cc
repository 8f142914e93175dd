// The model's arithmetic, against the textbook's formulas.

#include <gtest/gtest.h>

#include <Eigen/Dense>
#include <vector>

#include "core/base/random.h"
#include "core/search/model/posterior.h"
#include "core/search/model/targets.h"

namespace tunefleet {
namespace {

// Two features and a trend.
ModelInputs RandomInputs(Eigen::Index rows, Random& random) {
  ModelInputs inputs(rows, 3);
  for (float& value : inputs.reshaped()) value = static_cast<float>(random.Uniform());
  return inputs;
}

Covariance EvenCovariance() {
  return {.weights = Eigen::ArrayXf::Constant(2, 1),
          .trend_variances = Eigen::ArrayXf::Constant(1, 0.2F)};
}

Eigen::MatrixXf InverseOver(const ModelInputs& inputs) {
  Eigen::MatrixXf matrix = EvenCovariance().Between(inputs, inputs);
  matrix.diagonal().array() += EvenCovariance().Nugget();
  return matrix.inverse();
}

TEST(Posterior, TakesVarianceFromStartedAndMeanFromFinished) {
  Random random(1);
  const ModelInputs tried = RandomInputs(12, random);
  const ModelInputs candidates = RandomInputs(400, random);
  const std::vector<Eigen::Index> finished = {7, 2, 11, 0, 5};
  const Eigen::VectorXf residuals = RandomInputs(5, random).col(0);

  Posterior posterior(EvenCovariance(), 12, 400);
  posterior.AddCandidates(candidates.topRows(10));
  for (Eigen::Index row = 0; row < tried.rows(); ++row) posterior.Start(tried.row(row));
  for (const Eigen::Index row : finished) posterior.Finish(row);
  posterior.AddCandidates(candidates.bottomRows(390));

  const ModelInputs known = tried(finished, Eigen::indexing::all);
  const Eigen::ArrayXf mean =
      EvenCovariance().Between(candidates, known) * (InverseOver(known) * residuals);
  EXPECT_LT((posterior.Mean(residuals) - mean).abs().maxCoeff(), 2e-3);
  const Eigen::MatrixXf between = EvenCovariance().Between(candidates, tried);
  const Eigen::MatrixXf explained = between * InverseOver(tried) * between.transpose();
  const Eigen::ArrayXf variance = EvenCovariance().Own(candidates) - explained.diagonal().array();
  EXPECT_LT((posterior.Variance() - variance).abs().maxCoeff(), 2e-3);
}

TEST(Regress, MissesAreThoseOfLeavingOneOut) {
  Random random(2);
  const ModelInputs inputs = RandomInputs(9, random);
  const Eigen::VectorXf residuals = RandomInputs(9, random).col(0);
  const ModelInputs others = inputs.topRows(8);
  const Eigen::VectorXf predicted = EvenCovariance().Between(inputs.bottomRows(1), others) *
                                    (InverseOver(others) * residuals.head(8));
  EXPECT_NEAR(Regress(EvenCovariance(), inputs, residuals).misses[8], residuals[8] - predicted[0],
              2e-3);
}

TEST(FitCovariance, FindsTheFeatureThatMatters) {
  Random random(3);
  const ModelInputs inputs = RandomInputs(60, random);
  const Eigen::VectorXf residuals = (9 * inputs.col(1).array()).sin();
  const Covariance fitted = FitCovariance(EvenCovariance(), inputs, Centered(residuals));
  EXPECT_GT(fitted.weights[1], 10 * fitted.weights[0]);
}

TEST(Covariance, FindsCornersRemoteAndTheMiddleNear) {
  Random random(4);
  const ModelInputs sample = RandomInputs(32, random);
  EXPECT_NEAR(EvenCovariance().Remoteness(sample, sample).mean(), 1, 1e-3);
  const ModelInputs corner = ModelInputs::Ones(1, 3);
  EXPECT_GT(EvenCovariance().Remoteness(corner, sample)[0], 1.5);
  EXPECT_LT(EvenCovariance().Remoteness(corner / 2, sample)[0], 0.7);
  EXPECT_NEAR(EvenCovariance().Remoteness(corner, corner)[0], 1, 1e-3);
}

TEST(DistancesFromFront, AreNegativeOnItAndGrowBehindIt) {
  const std::vector<double> distances =
      DistancesFromFront(std::vector{1.0, 2.0, 5.0, 3.0, 4.0, 0.0, kFailedCost},
                         std::vector{9.0, 2.0, 1.0, 3.0, 4.0, kFailedCost, 0.0});
  for (const int on_front : {0, 1, 2}) EXPECT_LT(distances[on_front], 0);
  EXPECT_GT(distances[3], 0);
  EXPECT_GT(distances[4], distances[3]);
  EXPECT_EQ(distances[5], kFailedCost);
  EXPECT_EQ(distances[6], kFailedCost);
}

TEST(RankTargets, PutTheLowestCostFirstAndFailuresLastTogether) {
  const Eigen::VectorXf targets =
      RankTargets(std::vector{5.0, kFailedCost, -1e9, kFailedCost, 6.0});
  EXPECT_GT(targets[2], targets[0]);
  EXPECT_GT(targets[0], targets[4]);
  EXPECT_GT(targets[4], targets[1]);
  EXPECT_EQ(targets[1], targets[3]);
  EXPECT_NEAR(targets.mean(), 0, 1e-6);
}

}  // namespace
}  // namespace tunefleet
