#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/search/history.h"
#include "core/search/joint_strategy.h"
#include "core/search/proposer.h"

namespace tunefleet {

// Improves the best cover so far. The members that one of its configs serves are a group, and each
// group in turn looks for the config with the best mean score on its members. The groups are formed
// anew as the results grow. Every config is expected to be tried on all members that admit it.
class CoverProposer {
 public:
  // `setup` has `at_most`. All arguments outlive the proposer; there is a history for each member.
  CoverProposer(const JointSetup& setup, std::span<const History> histories, const Options& options,
                Random& random);

  // `configs` are all that any member has started, and only grow. Nothing until the members' own
  // searches have had their time, which shows what suits each.
  [[nodiscard]] std::optional<Point> Propose(std::span<const Point> configs);

 private:
  struct Group {
    std::vector<std::size_t> members;
    Space space;
    History history = {};
    std::unique_ptr<Proposer> model = {};
    std::size_t configs_read = 0;
    std::vector<Point> pending = {};
  };

  void Regroup(std::span<const Point> configs);
  [[nodiscard]] Space CommonSpace(const std::vector<std::size_t>& members,
                                  std::span<const Point> configs) const;
  void CatchUp(Group& group, std::span<const Point> configs) const;
  // The member's cost over its lowest when the groups were formed. Nothing if it has none.
  [[nodiscard]] std::optional<double> Slowdown(std::size_t member, const Point& point) const;

  const JointSetup& setup_;
  std::span<const History> histories_;
  const Options& options_;
  Random& random_;
  std::vector<double> lowest_costs_;
  std::vector<std::unique_ptr<Group>> groups_;
  std::size_t regroup_at_;  // A count of configs.
  std::size_t turn_ = 0;
};

}  // namespace tunefleet
