#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/search/joint_strategy.h"
#include "core/search/point_set.h"

namespace tunefleet {

// Which trials a joint search has started, and what its budgets and `max_configs` still allow.
class JointLedger {
 public:
  // `setup` has at least one member.
  explicit JointLedger(const JointSetup& setup);

  // False if the trial was started before, or the config is outside the member's space.
  bool Start(std::size_t member, const Point& point);
  void Refund(std::size_t member, const Point& point);
  void Close(std::size_t member) { members_[member].limit = 0; }

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] const Space& space(std::size_t member) const { return members_[member].space; }
  [[nodiscard]] std::uint64_t TrialsLeft(std::size_t member) const;
  // Whether the member's budget covers its whole space.
  [[nodiscard]] bool Exhaustive(std::size_t member) const;
  // Whether the member may still be proposed this config.
  [[nodiscard]] bool Takes(std::size_t member, const Point& point) const;

  // How many more configs `max_configs` allows. Nothing if there is no such bound.
  [[nodiscard]] std::optional<std::uint64_t> ConfigsLeft() const;

 private:
  struct Member {
    Space space;
    std::uint64_t limit;
    PointSet started;
    std::uint64_t refunded = 0;
  };

  std::vector<Member> members_;
  std::optional<std::uint64_t> max_configs_;
  // Under `max_configs`: the configs that count against it, each with its trials that do.
  std::map<Point, std::size_t> configs_;
};

}  // namespace tunefleet
