#include "core/search/joint_ledger.h"

#include <algorithm>

namespace tunefleet {

JointLedger::JointLedger(const JointSetup& setup) : max_configs_(setup.max_configs) {
  for (const JointMember& member : setup.members) {
    const Space& space = *member.space;
    members_.push_back({space, std::min(member.budget, space.size()), PointSet(space)});
  }
}

bool JointLedger::Start(std::size_t member, const Point& point) {
  if (!space(member).Contains(point) || !members_[member].started.Insert(point)) return false;
  if (max_configs_) ++configs_[point];
  return true;
}

void JointLedger::Refund(std::size_t member, const Point& point) {
  ++members_[member].refunded;
  if (max_configs_ && --configs_.at(point) == 0) configs_.erase(point);
}

std::uint64_t JointLedger::TrialsLeft(std::size_t member) const {
  const Member& state = members_[member];
  const std::uint64_t paid = state.started.size() - state.refunded;
  return std::min(state.limit - std::min(state.limit, paid),
                  state.space.size() - state.started.size());
}

bool JointLedger::Exhaustive(std::size_t member) const {
  return members_[member].limit == space(member).size();
}

bool JointLedger::Takes(std::size_t member, const Point& point) const {
  return TrialsLeft(member) > 0 && space(member).Contains(point) &&
         !members_[member].started.Contains(point) &&
         (ConfigsLeft() != 0 || configs_.contains(point));
}

std::optional<std::uint64_t> JointLedger::ConfigsLeft() const {
  if (!max_configs_) return std::nullopt;
  return *max_configs_ - std::min<std::uint64_t>(*max_configs_, configs_.size());
}

}  // namespace tunefleet
