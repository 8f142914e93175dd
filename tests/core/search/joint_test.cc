#include <gtest/gtest.h>

#include <deque>
#include <set>

#include "core/search/joint_strategy.h"
#include "tests/core/search/landscapes.h"

namespace tunefleet {
namespace {

using Proposal = JointStrategy::Proposal;
using MemberCost = std::function<std::optional<double>(std::size_t member, const Point&)>;

// A bowl for each member, each a little further along the first axis, and on its own scale.
std::optional<double> ShiftedBowl(std::size_t member, Point point) {
  point[0] = (point[0] + member) % 10;
  return Bowl(point) * std::pow(10, member);
}

struct JointRun {
  std::vector<Proposal> proposals;
  std::vector<std::set<Point>> tried;  // For each member.
  std::set<Point> configs;
};

// Runs the search to its end with `batch` proposals pending, and checks every proposal.
JointRun Finish(JointStrategy& strategy, const JointSetup& setup,
                const MemberCost& cost = ShiftedBowl, std::size_t batch = 1) {
  JointRun run;
  run.tried.resize(setup.members.size());
  std::deque<Proposal> pending;
  while (true) {
    const std::optional<Proposal> proposal = pending.size() < batch ? strategy.Ask() : std::nullopt;
    if (proposal) {
      EXPECT_FALSE(proposal->members.empty());
      EXPECT_TRUE(std::ranges::is_sorted(proposal->members));
      for (const std::size_t member : proposal->members) {
        EXPECT_TRUE(setup.members[member].space->Contains(proposal->point));
        EXPECT_TRUE(run.tried[member].insert(proposal->point).second);
      }
      run.configs.insert(proposal->point);
      run.proposals.push_back(*proposal);
      pending.push_back(*proposal);
      continue;
    }
    if (pending.empty()) return run;
    for (const std::size_t member : pending.front().members) {
      strategy.Tell(member, pending.front().point, cost(member, pending.front().point));
    }
    pending.pop_front();
  }
}

JointRun RunJoint(std::string_view name, const JointSetup& setup,
                  const MemberCost& cost = ShiftedBowl, std::size_t batch = 1) {
  return Finish(*MakeJointStrategy(name, setup), setup, cost, batch);
}

JointSetup ThreeMembers(std::uint64_t budget) {
  return {.members = {{.space = Grid({10, 10, 4}), .budget = budget},
                      {.space = Grid({10, 10, 4}, {"p0 <= p1"}), .budget = budget},
                      {.space = Grid({10, 10, 4}, {"p0 > 3"}), .budget = budget}},
          .seed = 3};
}

class EveryJointStrategy : public testing::TestWithParam<std::string> {};

TEST_P(EveryJointStrategy, ProposesForOneMemberWhatThePlainStrategyDoes) {
  const auto space = Grid({10, 10, 4});
  const auto plain = MakeStrategy(GetParam(), {.space = space, .seed = 5, .budget = 30});
  std::vector<Point> points;
  for (const Proposal& proposal :
       RunJoint(GetParam(), {.members = {{.space = space, .budget = 30}}, .seed = 5}).proposals) {
    points.push_back(proposal.point);
  }
  EXPECT_EQ(points, Drive(*plain, Bowl, 30));
}

TEST_P(EveryJointStrategy, GivesEachMemberItsBudget) {
  JointSetup setup = ThreeMembers(20);
  setup.members[1].budget = 33;
  const JointRun run = RunJoint(GetParam(), setup, ShiftedBowl, 7);
  for (std::size_t member = 0; member < 3; ++member) {
    EXPECT_EQ(run.tried[member].size(), setup.members[member].budget);
  }
}

TEST_P(EveryJointStrategy, KeepsToMaxConfigsAndServesAllMembers) {
  JointSetup setup = ThreeMembers(200);
  setup.max_configs = 15;
  const JointRun run = RunJoint(GetParam(), setup, ShiftedBowl, 4);
  EXPECT_EQ(run.configs.size(), 15);
  for (std::size_t member = 0; member < 3; ++member) {
    for (const Point& point : run.configs) {
      EXPECT_EQ(run.tried[member].contains(point), setup.members[member].space->Contains(point));
    }
  }
}

TEST_P(EveryJointStrategy, BuildsEachConfigOnceIfAllAreToBeTried) {
  const JointSetup setup{
      .members = {{.space = Grid({5, 4}, {"p0 <= p1"})}, {.space = Grid({5, 4}, {"p0 >= p1"})}}};
  const JointRun run = RunJoint(GetParam(), setup);
  EXPECT_EQ(run.proposals.size(), 20);
  EXPECT_EQ(run.tried[0].size(), 10);
  EXPECT_EQ(run.tried[1].size(), 14);
}

TEST_P(EveryJointStrategy, CountsAdoptedTrialsAndSkipsClosedMembers) {
  JointSetup setup = ThreeMembers(10);
  const auto strategy = MakeJointStrategy(GetParam(), setup);
  strategy->Adopt(0, {0, 0, 0});
  strategy->Tell(0, {1, 0, 0}, 1);
  strategy->Tell(1, {1, 0, 0}, 1);  // Outside its space.
  strategy->Close(2);
  const JointRun run = Finish(*strategy, setup);
  EXPECT_EQ(run.tried[0].size(), 8);
  EXPECT_FALSE(run.tried[0].contains({0, 0, 0}) || run.tried[0].contains({1, 0, 0}));
  EXPECT_EQ(run.tried[1].size(), 10);
  EXPECT_TRUE(run.tried[2].empty());
}

INSTANTIATE_TEST_SUITE_P(Joint, EveryJointStrategy,
                         testing::Values("auto", "random", "genetic_algorithm"));

TEST(Joint, TimesEachConfigEverywhereForACover) {
  const auto space = Grid({10, 10, 4});
  const JointSetup setup{
      .members = {{.space = space, .budget = 20}, {.space = space, .budget = 20}}, .at_most = 2};
  const auto strategy = MakeJointStrategy("simulated_annealing", setup);
  strategy->Tell(0, {1, 2, 3}, 1);
  const JointRun run = Finish(*strategy, setup);
  EXPECT_TRUE(run.tried[1].contains({1, 2, 3}));
  EXPECT_EQ(run.configs.size(), 20);
}

}  // namespace
}  // namespace tunefleet
