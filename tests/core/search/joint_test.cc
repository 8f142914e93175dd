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

// Members 0 to 2 have one bowl, on three scales. The others have its mirror image.
std::optional<double> TwoFamilies(std::size_t member, Point point) {
  if (member >= 3) {
    for (std::uint32_t& index : point) index = 9 - index;
  }
  return Bowl(point) * std::pow(100, member % 3);
}

JointSetup OnOneGrid(std::size_t members, std::uint64_t budget) {
  return {.members = std::vector(members, JointMember{Grid({10, 10, 10}), {}, 1, budget}),
          .seed = 1};
}

// The mean over the members of the lowest cost there is, over the lowest found.
double MeanScore(const JointRun& run, const JointSetup& setup, const MemberCost& cost) {
  double mean = 0;
  for (std::size_t member = 0; member < run.tried.size(); ++member) {
    const Space& space = *setup.members[member].space;
    double lowest = kFailedCost;
    double found = kFailedCost;
    for (std::uint64_t rank = 0; rank < space.size(); ++rank) {
      const double each = cost(member, space.At(rank)).value_or(kFailedCost);
      lowest = std::min(lowest, each);
      if (run.tried[member].contains(space.At(rank))) found = std::min(found, each);
    }
    mean += lowest / found / static_cast<double>(run.tried.size());
  }
  return mean;
}

TEST(JointAuto, SharesConfigsWithinAFamilyAndSeldomBetween) {
  const JointSetup setup = OnOneGrid(6, 40);
  const JointRun run = RunJoint("auto", setup, TwoFamilies);
  const auto common = [&](std::size_t one, std::size_t other) {
    return std::ranges::count_if(
        run.tried[one], [&](const Point& point) { return run.tried[other].contains(point); });
  };
  EXPECT_GE(common(0, 2), 34);
  EXPECT_LE(common(0, 3), 20);
  EXPECT_GT(MeanScore(run, setup, TwoFamilies), 0.95);
}

TEST(JointAuto, FindsEachFamilysBestInFewConfigs) {
  JointSetup setup = OnOneGrid(6, 200);
  setup.max_configs = 50;
  EXPECT_GT(MeanScore(RunJoint("auto", setup, TwoFamilies, 3), setup, TwoFamilies), 0.95);
}

TEST(JointAuto, FindsTheBestThatOnlyOneMemberAdmits) {
  JointSetup setup = OnOneGrid(3, 50);
  setup.members[0].space = setup.members[1].space = Grid({10, 10, 10}, {"p0 > 6"});
  const JointRun run = RunJoint("auto", setup, TwoFamilies);
  EXPECT_LT(LowestInBowl({run.tried[2].begin(), run.tried[2].end()}), 1.15);
}

std::size_t SharedTrials(double compile_ms, std::optional<std::uint64_t> max_configs = {}) {
  JointSetup setup = OnOneGrid(4, 60);
  setup.max_configs = max_configs;
  const auto strategy = MakeJointStrategy("auto", setup);
  std::size_t shared = 0;
  while (const std::optional<Proposal> proposal = strategy->Ask()) {
    shared += proposal->members.size() - 1;
    for (const std::size_t member : proposal->members) {
      const bool first = member == proposal->members.front();
      strategy->Charge(member, proposal->point, first ? compile_ms : 0, 1);
      strategy->Tell(member, proposal->point, ShiftedBowl(member, proposal->point));
    }
  }
  return shared;
}

TEST(JointAuto, SharesMoreWhereCompilingCostsMore) {
  EXPECT_GT(SharedTrials(2000), SharedTrials(0) + 10);
  EXPECT_EQ(SharedTrials(2000, 100), SharedTrials(0, 100));
}

TEST(JointAuto, StartsEachOfManyMembersFromItsPrior) {
  JointSetup setup = OnOneGrid(30, 2);
  const auto champion = [](std::uint32_t member) { return Point{member % 10, member / 10, 7}; };
  for (std::uint32_t member = 0; member < 30; ++member) {
    const Space& space = *setup.members[member].space;
    setup.members[member].priors = {
        {{{space.ConfigOf({0, 0, 0}), 2}, {space.ConfigOf(champion(member)), 1}}}};
  }
  const JointRun run = RunJoint("auto", setup);
  for (std::uint32_t member = 0; member < 30; ++member) {
    EXPECT_TRUE(run.tried[member].contains(champion(member))) << member;
  }
}

TEST(JointAuto, ServesMoreMembersThanItHasModels) {
  JointSetup setup = OnOneGrid(45, 30);
  const JointRun run = RunJoint("auto", setup, TwoFamilies, 5);
  for (const std::set<Point>& tried : run.tried) EXPECT_EQ(tried.size(), 30);
  EXPECT_LT(run.configs.size(), 200);
  EXPECT_GT(MeanScore(run, setup, TwoFamilies), 0.85);

  setup.max_configs = 40;
  const JointRun bounded = RunJoint("auto", setup, TwoFamilies, 5);
  for (const std::set<Point>& tried : bounded.tried) EXPECT_EQ(tried.size(), 30);
  EXPECT_LE(bounded.configs.size(), 40);
}

TEST(JointAuto, GoesOnAfterATakeover) {
  JointSetup setup = OnOneGrid(6, 20);
  const JointRun before = RunJoint("auto", setup, TwoFamilies);
  setup = OnOneGrid(6, 40);
  const auto strategy = MakeJointStrategy("auto", setup);
  for (const auto& [point, members] : before.proposals) {
    for (const std::size_t member : members)
      strategy->Tell(member, point, TwoFamilies(member, point));
  }
  JointRun after = Finish(*strategy, setup, TwoFamilies);
  for (std::size_t member = 0; member < 6; ++member) {
    after.tried[member].insert(before.tried[member].begin(), before.tried[member].end());
    EXPECT_EQ(after.tried[member].size(), 40);
  }
  EXPECT_GT(MeanScore(after, setup, TwoFamilies), 0.95);
}

TEST(JointAuto, CopesWithFailuresAndCostsOfAnySign) {
  const auto cost = [](std::size_t member, const Point& point) -> std::optional<double> {
    if (member == 0 || point[1] == 4) return std::nullopt;
    return member == 1 ? 0 : Bowl(point) - 4;
  };
  JointSetup setup = OnOneGrid(3, 45);
  for (const std::optional<std::size_t> at_most : {std::optional<std::size_t>(), {1}, {2}}) {
    setup.at_most = at_most;
    const JointRun run = RunJoint("auto", setup, cost, 3);
    for (const std::set<Point>& tried : run.tried) EXPECT_EQ(tried.size(), 45);
    EXPECT_LT(LowestInBowl({run.tried[2].begin(), run.tried[2].end()}), 1.35);
  }
}

TEST(JointAuto, LooksForTheCompromiseThatACoverNeeds) {
  // Two members whose optima lie at opposite ends. One config serves both best halfway between.
  const auto cost = [](std::size_t member, const Point& point) {
    double sum = 1;
    for (const double index : point) sum += std::pow(index - (member == 0 ? 0 : 8), 2) / 1000;
    return sum;
  };
  JointSetup setup = OnOneGrid(2, 50);
  setup.at_most = 1;
  const JointRun run = RunJoint("auto", setup, cost);
  EXPECT_EQ(run.tried[0], run.tried[1]);
  const auto near_middle = [](const Point& point) {
    return std::ranges::all_of(point, [](std::uint32_t index) { return index >= 3 && index <= 5; });
  };
  EXPECT_GE(std::ranges::count_if(run.configs, near_middle), 5);
}

}  // namespace
}  // namespace tunefleet
