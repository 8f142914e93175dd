#include "core/search/model/warm_start.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/search/model/prior_mapping.h"

namespace tunefleet {
namespace {

constexpr std::size_t kMaxSourceTrials = 256;
constexpr std::size_t kFavoritesPerSource = 24;
constexpr std::size_t kStandardizingSamples = 256;

// Whether a prior has trials enough to show a pattern, and yet they do not predict one another.
bool IsNoise(const Eigen::VectorXf& targets, const Regression& regression) {
  constexpr Eigen::Index kFewestTrials = 40;
  constexpr float kLeastExplained = 0.1F;
  return targets.size() >= kFewestTrials &&
         regression.misses.squaredNorm() > (1 - kLeastExplained) * targets.squaredNorm();
}

}  // namespace

Eigen::VectorXf WarmStart::Source::Opinion(const ModelInputs& configs) const {
  const Eigen::VectorXf mean =
      covariance.Between(configs, inputs) * weights + Encoding::Expected(configs);
  return (mean.array() - offset) / scale;
}

WarmStart::WarmStart(const Space& space, std::span<const Prior> priors, Random& random)
    : encoding_(space.parameters(), Encoding::PowersOfTwo::kFavored) {
  for (const Prior& prior : priors) AddSource(space, prior, random);
}

void WarmStart::AddSource(const Space& space, const Prior& prior, Random& random) {
  const MappedPrior mapped = MapPrior(prior, space.parameters());
  if (mapped.outcomes.empty() || mapped.outcomes.front().cost == kFailedCost) return;
  if (std::ranges::count(mapped.unknown, false) == 0) return;

  std::size_t favored = 0;
  for (const auto& [point, cost] : mapped.outcomes) {
    if (favored == kFavoritesPerSource || cost == kFailedCost) break;
    if (!space.Contains(point)) continue;
    if (favored++ == 0) champions_.push_back(point);
    favorites_.push_back(point);
  }
  if (mapped.outcomes.front().cost == mapped.outcomes.back().cost) return;

  const TrainingSet all = BestAndRandom(mapped.outcomes, kMaxSourceTrials, random);
  Source source{.covariance = encoding_.StartingCovariance(mapped.unknown),
                .inputs = encoding_.Encode(all.points),
                .weights = {}};
  const Eigen::VectorXf targets = PeakedTargets(all.costs);
  const Eigen::VectorXf residuals = Centered(targets - Encoding::Expected(source.inputs));
  source.covariance = FitCovariance(source.covariance, source.inputs, residuals);
  const Regression regression = Regress(source.covariance, source.inputs, residuals);
  if (IsNoise(targets, regression)) return;
  source.weights = regression.weights;

  std::vector<Point> samples;
  while (samples.size() < kStandardizingSamples) samples.push_back(space.Sample(random));
  const Eigen::ArrayXf opinions = source.Opinion(encoding_.Encode(samples));
  source.offset = opinions.mean();
  source.scale = std::sqrt((opinions - source.offset).square().mean());
  // A source that hardly tells this space's configs apart would only have its noise magnified.
  if (source.scale > 0.05F) sources_.push_back(std::move(source));
}

ModelInputs WarmStart::Encode(std::span<const Point> points) const {
  const ModelInputs plain = encoding_.Encode(points);
  Eigen::MatrixXf opinions(plain.rows(), std::ssize(sources_));
  Eigen::Index column = 0;
  for (const Source& source : sources_) opinions.col(column++) = source.Opinion(plain);
  // The plain inputs end in their trends, so features stay before trends.
  ModelInputs inputs(plain.rows(), plain.cols() + 2 * opinions.cols());
  inputs.leftCols(opinions.cols()) = opinions / 4;
  inputs.middleCols(opinions.cols(), plain.cols()) = plain;
  inputs.rightCols(opinions.cols()) = opinions;
  return inputs;
}

bool WarmStart::AgreesWith(const TrainingSet& results) const {
  const Eigen::VectorXf opinions =
      Encode(results.points).rightCols(std::ssize(sources_)).rowwise().sum();
  return opinions.dot(RankTargets(results.costs)) > 0;
}

float WarmStart::Misfit(const TrainingSet& results) const {
  const ModelInputs inputs = Encode(results.points);
  const Eigen::VectorXf residuals = Centered(RankTargets(results.costs) - Expected(inputs));
  return Regress(StartingCovariance(), inputs, residuals).misses.squaredNorm();
}

Covariance WarmStart::StartingCovariance() const {
  constexpr float kOpinionWeight = 0.2F;
  constexpr float kOpinionSlopeVariance = 0.03F;

  Covariance plain = encoding_.StartingCovariance();
  if (cold()) return plain;
  const auto count = std::ssize(sources_);
  const Eigen::ArrayXf shares = Eigen::ArrayXf::Constant(count, 1 / static_cast<float>(count));
  Covariance covariance = plain;
  covariance.weights.resize(count + plain.weights.size());
  covariance.weights << kOpinionWeight * shares, plain.weights;
  covariance.trend_variances.resize(plain.trend_variances.size() + count);
  covariance.trend_variances << plain.trend_variances, kOpinionSlopeVariance * shares;
  return covariance;
}

Eigen::VectorXf WarmStart::Expected(const Eigen::Ref<const ModelInputs>& inputs) const {
  constexpr float kOpinionSlope = 0.7F;

  const auto count = std::ssize(sources_);
  Eigen::VectorXf expected = Encoding::Expected(inputs.leftCols(inputs.cols() - count));
  if (!cold()) expected += kOpinionSlope * inputs.rightCols(count).rowwise().mean();
  return expected;
}

}  // namespace tunefleet
