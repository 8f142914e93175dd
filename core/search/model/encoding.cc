#include "core/search/model/encoding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>

namespace tunefleet {
namespace {

// Nothing if a value is not a number.
std::optional<std::vector<double>> Numbers(const std::vector<Value>& values) {
  std::vector<double> numbers;
  for (const Value& value : values) {
    const std::optional<double> number = AsNumber(value);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

// From 0 up: by logarithm if all are positive, else by rank.
std::vector<float> Sizes(const std::vector<double>& numbers) {
  std::vector<double> sorted = numbers;
  std::ranges::sort(sorted);
  std::vector<float> sizes;
  sizes.reserve(numbers.size());
  for (const double number : numbers) {
    sizes.push_back(
        sorted.front() > 0
            ? static_cast<float>(std::log2(number) - std::log2(sorted.front()))
            : static_cast<float>(std::ranges::lower_bound(sorted, number) - sorted.begin()));
  }
  return sizes;
}

// Highest at the ends of the magnitudes, which go from 0 to 1, and 0 on average. A list that starts
// at 0 or 1 could not have started lower, so that end says nothing about where the best is.
std::vector<float> Extremities(const std::vector<float>& magnitudes, double least) {
  const float lowest_offset = least == 0 || least == 1 ? 0 : -1;
  const auto count = std::ssize(magnitudes);
  const Eigen::ArrayXf squares =
      (2 * Eigen::ArrayXf::Map(magnitudes.data(), count) - 1).max(lowest_offset).square();
  const Eigen::ArrayXf centered = squares - squares.mean();
  return {centered.begin(), centered.end()};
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

Encoding::Encoding(const std::vector<Parameter>& parameters, PowersOfTwo powers_of_two,
                   Ratios ratios)
    : powers_of_two_(powers_of_two) {
  for (std::size_t parameter = 0; parameter < parameters.size(); ++parameter) {
    AddFeatures(parameter, parameters[parameter].values);
  }
  if (ratios == Ratios::kSeen) AddRatios();
}

void Encoding::AddFeatures(std::size_t parameter, const std::vector<Value>& values) {
  constexpr float kSwitchWeight = 0.04F;
  constexpr float kMagnitudeWeight = 0.4F;
  constexpr float kDifferenceWeight = 0.02F;
  constexpr float kIrregularityWeight = 0.03F;

  if (values.size() == 1) return;
  std::vector<float> indexes(values.size());
  std::iota(indexes.begin(), indexes.end(), 0.0F);
  const auto numbers = values.size() > 2 ? Numbers(values) : std::nullopt;
  const std::vector<float> sizes = numbers ? Sizes(*numbers) : std::vector{0.0F};
  const float range = std::ranges::max(sizes);
  features_.push_back({parameter, range > 0 ? kDifferenceWeight : kSwitchWeight, indexes});
  if (!numbers || range <= 0) return;

  std::vector<float> magnitudes = sizes;
  for (float& magnitude : magnitudes) magnitude /= range;
  features_.push_back({parameter, kMagnitudeWeight, magnitudes});
  const double least = std::ranges::min(*numbers);
  extremities_.push_back({parameter, 0, Extremities(magnitudes, least)});
  if (least > 0) sizes_.push_back({parameter, 0, sizes});
  if (powers_of_two_ == PowersOfTwo::kIgnored) return;
  if (const auto marks = Irregularities(values)) {
    features_.push_back({parameter, kIrregularityWeight, *marks});
    irregularities_.push_back(features_.back());
  }
}

void Encoding::AddRatios() {
  // More would make a fit slow, and have more weights than it has results.
  constexpr std::size_t kMaxSizes = 10;
  // Two ratios that differ by this share of the wider parameter's range are simply different.
  constexpr float kShareOfRange = 0.7F;

  if (sizes_.size() > kMaxSizes) return;
  for (std::size_t numerator = 0; numerator < sizes_.size(); ++numerator) {
    for (std::size_t denominator = 0; denominator < numerator; ++denominator) {
      const float range = std::max(std::ranges::max(sizes_[numerator].by_value),
                                   std::ranges::max(sizes_[denominator].by_value));
      ratios_.push_back({numerator, denominator, kShareOfRange * range});
    }
  }
}

ModelInputs Encoding::Encode(std::span<const Point> points) const {
  ModelInputs inputs(std::ssize(points), std::ssize(features_) + std::ssize(ratios_) + 2);
  Eigen::Index row = 0;
  for (const Point& point : points) {
    Eigen::Index column = 0;
    for (const Feature& feature : features_) inputs(row, column++) = feature.Of(point);
    for (const auto& [numerator, denominator, unit] : ratios_) {
      inputs(row, column++) = (sizes_[numerator].Of(point) - sizes_[denominator].Of(point)) / unit;
    }
    inputs(row, column++) = Sum(extremities_, point);
    inputs(row++, column) = Irregularity(point);
  }
  return inputs;
}

Covariance Encoding::StartingCovariance(const std::vector<bool>& ignored) const {
  constexpr float kExtremitySlopeVariance = 0.01F;
  // Wide enough for a few results to overturn the expectation, on a kernel that has no such taste.
  constexpr float kIrregularitySlopeVariance = 0.2F;
  constexpr float kWeightOfAllRatios = 1;  // Of those that one parameter is part of.

  const auto counts = [&](const Feature& feature) {
    return ignored.empty() || !ignored[feature.parameter];
  };
  Covariance covariance{.weights = Eigen::ArrayXf(features_.size() + ratios_.size()),
                        .trend_variances = Eigen::ArrayXf(2)};
  covariance.trend_variances << kExtremitySlopeVariance, kIrregularitySlopeVariance;
  Eigen::Index column = 0;
  for (const Feature& feature : features_) {
    covariance.weights[column++] = counts(feature) ? feature.weight : 0;
  }
  for (const Ratio& ratio : ratios_) {
    const bool both = counts(sizes_[ratio.numerator]) && counts(sizes_[ratio.denominator]);
    covariance.weights[column++] =
        both ? kWeightOfAllRatios / static_cast<float>(sizes_.size() - 1) : 0;
  }
  return covariance;
}

float Encoding::Irregularity(const Point& point) const { return Sum(irregularities_, point); }

float Encoding::Sum(const std::vector<Feature>& terms, const Point& point) {
  float sum = 0;
  for (const Feature& term : terms) sum += term.Of(point);
  return sum;
}

Eigen::VectorXf Encoding::Expected(const Eigen::Ref<const ModelInputs>& inputs) {
  // In standard deviations of the targets.
  constexpr float kCostOfExtremeValue = 0.3F;
  constexpr float kCostOfIrregularValue = 0.5F;
  return -kCostOfExtremeValue * inputs.col(inputs.cols() - 2) -
         kCostOfIrregularValue * inputs.rightCols<1>();
}

}  // namespace tunefleet
