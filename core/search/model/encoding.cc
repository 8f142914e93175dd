#include "core/search/model/encoding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>

namespace tunefleet {
namespace {

// From 0 to 1: by logarithm if all are positive, else by rank. Nothing if one is not a number.
std::optional<std::vector<float>> Magnitudes(const std::vector<Value>& values) {
  std::vector<double> numbers;
  for (const Value& value : values) {
    const std::optional<double> number = AsNumber(value);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  std::vector<double> sorted = numbers;
  std::ranges::sort(sorted);
  const auto scale = [&](double number) {
    if (sorted.front() > 0) return std::log2(number) - std::log2(sorted.front());
    return static_cast<double>(std::ranges::lower_bound(sorted, number) - sorted.begin());
  };
  const double range = scale(sorted.back());
  if (range <= 0) return std::nullopt;
  std::vector<float> magnitudes;
  magnitudes.reserve(numbers.size());
  for (const double number : numbers) {
    magnitudes.push_back(static_cast<float>(scale(number) / range));
  }
  return magnitudes;
}

// 1 for each value that is neither 0 nor a power of two. Nothing if that tells no values apart.
std::optional<std::vector<float>> Irregularities(const std::vector<Value>& values) {
  std::vector<float> marks;
  for (const Value& value : values) {
    const auto* integer = std::get_if<std::int64_t>(&value);
    if (integer == nullptr || *integer < 0) return std::nullopt;
    marks.push_back(std::popcount(static_cast<std::uint64_t>(*integer)) > 1 ? 1 : 0);
  }
  if (std::ranges::min(marks) == std::ranges::max(marks)) return std::nullopt;
  return marks;
}

}  // namespace

Encoding::Encoding(const std::vector<Parameter>& parameters, PowersOfTwo powers_of_two)
    : powers_of_two_(powers_of_two) {
  for (std::size_t parameter = 0; parameter < parameters.size(); ++parameter) {
    AddFeatures(parameter, parameters[parameter].values);
  }
}

void Encoding::AddFeatures(std::size_t parameter, const std::vector<Value>& values) {
  constexpr float kSwitchWeight = 0.04F;
  constexpr float kMagnitudeWeight = 0.2F;
  constexpr float kDifferenceWeight = 0.02F;
  constexpr float kIrregularityWeight = 0.03F;

  if (values.size() == 1) return;
  std::vector<float> indexes(values.size());
  std::iota(indexes.begin(), indexes.end(), 0.0F);
  const auto magnitudes = values.size() > 2 ? Magnitudes(values) : std::nullopt;
  features_.push_back({parameter, magnitudes ? kDifferenceWeight : kSwitchWeight, indexes});
  if (!magnitudes) return;
  features_.push_back({parameter, kMagnitudeWeight, *magnitudes});
  if (powers_of_two_ == PowersOfTwo::kIgnored) return;
  if (const auto marks = Irregularities(values)) {
    irregularities_.push_back(features_.size());
    features_.push_back({parameter, kIrregularityWeight, *marks});
  }
}

ModelInputs Encoding::Encode(std::span<const Point> points) const {
  ModelInputs inputs(std::ssize(points), std::ssize(features_) + 1);
  Eigen::Index row = 0;
  for (const Point& point : points) {
    Eigen::Index column = 0;
    for (const Feature& feature : features_) {
      inputs(row, column++) = feature.by_value[point[feature.parameter]];
    }
    inputs(row++, column) = Irregularity(point);
  }
  return inputs;
}

Covariance Encoding::StartingCovariance(const std::vector<bool>& ignored) const {
  // Wide enough for a few results to overturn the expectation, on a kernel that has no such taste.
  constexpr float kSlopeVariance = 0.2F;
  Covariance covariance{.weights = Eigen::ArrayXf(features_.size()),
                        .trend_variances = Eigen::ArrayXf::Constant(1, kSlopeVariance)};
  Eigen::Index column = 0;
  for (const Feature& feature : features_) {
    const bool counts = ignored.empty() || !ignored[feature.parameter];
    covariance.weights[column++] = counts ? feature.weight : 0;
  }
  return covariance;
}

float Encoding::Irregularity(const Point& point) const {
  float count = 0;
  for (const std::size_t index : irregularities_) {
    count += features_[index].by_value[point[features_[index].parameter]];
  }
  return count;
}

Eigen::VectorXf Encoding::Expected(const Eigen::Ref<const ModelInputs>& inputs) {
  // In standard deviations of the targets.
  constexpr float kCostOfIrregularValue = 0.5F;
  return -kCostOfIrregularValue * inputs.rightCols<1>();
}

}  // namespace tunefleet
