#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tunefleet::client {

// Examples whose features are levels: small whole numbers, in the order of what they stand for.
struct Examples {
  static constexpr std::size_t kMostLevels = 64;

  [[nodiscard]] std::span<const std::uint8_t> Row(std::size_t index) const {
    return std::span(levels).subspan(index * width, width);
  }

  std::size_t width = 0;             // Features in each.
  std::vector<std::uint8_t> levels;  // Example by example; each below kMostLevels.
  std::vector<double> targets;
};

// A random forest of regression trees. A split asks "at most this level?" or "exactly this level?",
// since a kernel often likes one value and neither of its neighbours. The same examples give the
// same forest.
class Forest {
 public:
  explicit Forest(const Examples& examples);  // There is at least one.

  [[nodiscard]] double Predict(std::span<const std::uint8_t> levels) const;

  // The share of the targets' variance that trees predict for examples they have not seen. At most
  // 1, and 0 if they do no better than the mean.
  [[nodiscard]] double held_out_fit() const { return held_out_fit_; }

 private:
  struct Node {
    [[nodiscard]] bool GoesLeft(std::span<const std::uint8_t> levels) const {
      return exact ? levels[feature] == level : levels[feature] <= level;
    }

    double mean = 0;
    std::uint32_t left = 0;  // 0 in a leaf. The right child comes after it.
    std::uint32_t feature = 0;
    std::uint8_t level = 0;
    bool exact = false;
  };
  using Tree = std::vector<Node>;
  class Grower;

  static double Walk(const Tree& tree, std::span<const std::uint8_t> levels);

  std::vector<Tree> trees_;
  double held_out_fit_ = 0;
};

}  // namespace tunefleet::client
