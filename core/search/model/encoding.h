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
// large a value is, whether two values differ, and whether a value is a power of two. The one trend
// counts the values that are not powers of two, which hardware tends to dislike.
class Encoding {
 public:
  enum class PowersOfTwo : std::uint8_t { kFavored, kIgnored };

  Encoding(const std::vector<Parameter>& parameters, PowersOfTwo powers_of_two);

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
  };

  void AddFeatures(std::size_t parameter, const std::vector<Value>& values);

  PowersOfTwo powers_of_two_;
  std::vector<Feature> features_;
  std::vector<std::size_t> irregularities_;  // The features that are 1 for such a value, else 0.
};

}  // namespace tunefleet
