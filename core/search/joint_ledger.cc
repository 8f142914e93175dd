#include "core/search/joint_ledger.h"

#include <algorithm>

namespace tunefleet {

JointLedger::JointLedger(const JointSetup& setup)
    : max_configs_(setup.max_configs), configs_(*setup.members.front().space) {
  for (const JointMember& member : setup.members) {
    const Space& space = *member.space;
    members_.push_back({space, std::min(member.budget, space.size()), PointSet(space)});
  }
}

bool JointLedger::Start(std::size_t member, const Point& point) {
  if (!space(member).Contains(point) || !members_[member].started.Insert(point)) return false;
  configs_.Insert(point);
  return true;
}

std::uint64_t JointLedger::TrialsLeft(std::size_t member) const {
  const Member& state = members_[member];
  return state.limit - std::min(state.limit, state.started.size());
}

bool JointLedger::Exhaustive(std::size_t member) const {
  return members_[member].limit == space(member).size();
}

bool JointLedger::Takes(std::size_t member, const Point& point) const {
  return TrialsLeft(member) > 0 && space(member).Contains(point) &&
         !members_[member].started.Contains(point);
}

std::optional<std::uint64_t> JointLedger::ConfigsLeft() const {
  if (!max_configs_) return std::nullopt;
  return *max_configs_ - std::min(*max_configs_, configs_.size());
}

}  // namespace tunefleet
