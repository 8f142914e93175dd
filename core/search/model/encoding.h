#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/search/model/gaussian_process.h"
#include "core/space/space.h"

namespace tunefleet {

// Turns configs into the model's inputs, from their values alone. A parameter's features say how
// large a value is, whether two values differ, and whether a value is a power of two. There are two
// trends. One says how near the values are to the ends of their lists, which people choose so as to
// have the best in between. The other counts the values that are not powers of two, which hardware
// tends to dislike.
class Encoding {
 public:
  enum class PowersOfTwo : std::uint8_t { kFavored, kIgnored };
  // Whether the ratio of each two parameters is a feature too, as a tile's size over its threads.
  enum class Ratios : std::uint8_t { kIgnored, kSeen };

  Encoding(const std::vector<Parameter>& parameters, PowersOfTwo powers_of_two,
           Ratios ratios = Ratios::kIgnored);

  [[nodiscard]] ModelInputs Encode(std::span<const Point> points) const;

  // The covariance to start from. Parameters marked in `ignored` get no weight.
  [[nodiscard]] Covariance StartingCovariance(const std::vector<bool>& ignored = {}) const;

  // How many of the config's values could have been powers of two, and are not.
  [[nodiscard]] float Irregularity(const Point& point) const;

  // The target that each row of encoded inputs is expected to have, before any result.
  [[nodiscard]] static Eigen::VectorXf Expected(const Eigen::Ref<const ModelInputs>& inputs);

 private:
  struct Feature {
    std::size_t parameter;
    float weight;
    std::vector<float> by_value;

    [[nodiscard]] float Of(const Point& point) const { return by_value[point[parameter]]; }
  };

  struct Ratio {
    std::size_t numerator;  // These two index `sizes_`.
    std::size_t denominator;
    float unit;
  };

  void AddFeatures(std::size_t parameter, const std::vector<Value>& values);
  void AddRatios();
  [[nodiscard]] static float Sum(const std::vector<Feature>& terms, const Point& point);

  PowersOfTwo powers_of_two_;
  std::vector<Feature> features_;
  std::vector<Feature> extremities_;
  std::vector<Feature> irregularities_;
  std::vector<Feature> sizes_;  // Logarithms over the least, of parameters that are all positive.
  std::vector<Ratio> ratios_;
};

}  // namespace tunefleet
