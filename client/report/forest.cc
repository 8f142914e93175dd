#include "client/report/forest.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/random.h"

namespace tunefleet::client {
namespace {

constexpr int kTrees = 40;
constexpr int kDeepest = 24;
// More examples than these would change the answers little, and cost time.
constexpr std::size_t kMostExamplesInTree = 4000;
constexpr std::size_t kMostHeldOut = 2000;

}  // namespace

class Forest::Grower {
 public:
  Grower(const Examples& examples, Random& random)
      : examples_(examples), random_(random), features_(examples.width) {
    std::iota(features_.begin(), features_.end(), 0);
    for (const std::uint8_t level : examples.levels)
      level_count_ = std::max(level_count_, level + 1);
  }

  Tree Grow(std::span<std::size_t> rows) {
    Tree tree(1);
    Fill(tree, 0, rows, 0);
    return tree;
  }

 private:
  struct Tally {
    double sum = 0;
    double count = 0;
  };

  void Fill(Tree& tree, std::size_t index, std::span<std::size_t> rows, int depth) {
    Tally all{.count = static_cast<double>(rows.size())};
    for (const std::size_t row : rows) all.sum += examples_.targets[row];
    Node node{.mean = all.sum / all.count};
    const auto is_as_first = [&](std::size_t row) {
      return examples_.targets[row] == examples_.targets[rows.front()];
    };
    if (depth < kDeepest && !std::ranges::all_of(rows, is_as_first) && Split(node, rows, all)) {
      node.left = tree.size();
      tree.resize(tree.size() + 2);
      const auto right = std::ranges::partition(
          rows, [&](std::size_t row) { return node.GoesLeft(examples_.Row(row)); });
      Fill(tree, node.left, rows.first(rows.size() - right.size()), depth + 1);
      Fill(tree, node.left + 1, rows.last(right.size()), depth + 1);
    }
    tree[index] = node;
  }

  // Gives `node` the question that most lowers the squared error. False if none parts the rows.
  bool Split(Node& node, std::span<const std::size_t> rows, const Tally& all) {
    double best_gain = -1;
    // Of features that part the rows alike, none may always be the one that gets the credit.
    random_.Shuffle(features_);
    for (const std::uint32_t feature : features_) {
      std::fill_n(tallies_.begin(), level_count_, Tally{});
      for (const std::size_t row : rows) {
        Tally& tally = tallies_[examples_.levels[row * examples_.width + feature]];
        tally.sum += examples_.targets[row] - node.mean;
        ++tally.count;
      }
      const auto consider = [&](const Tally& left, int level, bool exact) {
        if (left.count == all.count) return;
        const double gain = left.sum * left.sum / (left.count * (all.count - left.count));
        if (gain <= best_gain * (1 + 1e-9)) return;
        best_gain = gain;
        node.feature = feature;
        node.level = level;
        node.exact = exact;
      };
      Tally below;
      for (int level = 0; level < level_count_; ++level) {
        const Tally& here = tallies_[level];
        if (here.count == 0) continue;
        below = {.sum = below.sum + here.sum, .count = below.count + here.count};
        consider(below, level, false);
        consider(here, level, true);
      }
    }
    return best_gain >= 0;
  }

  const Examples& examples_;
  Random& random_;
  std::vector<std::uint32_t> features_;
  int level_count_ = 0;
  std::array<Tally, Examples::kMostLevels> tallies_;
};

Forest::Forest(const Examples& examples) {
  const std::size_t count = examples.targets.size();
  Random random(1);
  std::vector<std::size_t> judges(count);
  std::iota(judges.begin(), judges.end(), 0);
  random.Shuffle(judges);
  judges.resize(std::min(count, kMostHeldOut));
  std::vector<double> sums(judges.size());
  std::vector<int> votes(judges.size());

  Grower grower(examples, random);
  std::vector<std::size_t> rows(std::min(count, kMostExamplesInTree));
  for (int t = 0; t < kTrees; ++t) {
    std::vector<bool> seen(count);
    for (std::size_t& row : rows) {
      row = random.Below(count);
      seen[row] = true;
    }
    trees_.push_back(grower.Grow(rows));
    for (std::size_t j = 0; j < judges.size(); ++j) {
      if (seen[judges[j]]) continue;
      sums[j] += Walk(trees_.back(), examples.Row(judges[j]));
      ++votes[j];
    }
  }

  const double mean = std::accumulate(examples.targets.begin(), examples.targets.end(), 0.0) /
                      static_cast<double>(count);
  double missed = 0;
  double total = 0;
  for (std::size_t j = 0; j < judges.size(); ++j) {
    if (votes[j] == 0) continue;
    const double target = examples.targets[judges[j]];
    const double miss = target - sums[j] / votes[j];
    missed += miss * miss;
    total += (target - mean) * (target - mean);
  }
  held_out_fit_ = total > 0 ? std::max(0.0, 1 - missed / total) : 0;
}

double Forest::Walk(const Tree& tree, std::span<const std::uint8_t> levels) {
  const Node* node = tree.data();
  while (node->left != 0) node = &tree[node->left + (node->GoesLeft(levels) ? 0 : 1)];
  return node->mean;
}

double Forest::Predict(std::span<const std::uint8_t> levels) const {
  double sum = 0;
  for (const Tree& tree : trees_) sum += Walk(tree, levels);
  return sum / kTrees;
}

}  // namespace tunefleet::client
