#include <gmock/gmock.h>

#include "core/base/error.h"
#include "tests/core/search/landscapes.h"

namespace tunefleet {
namespace {

using testing::HasSubstr;

std::string Refusal(const std::string& name, const Values& options) {
  try {
    ValidateStrategy(name, options);
  } catch (const Error& error) {
    return error.field() + ": " + error.what();
  }
  return "accepted";
}

TEST(StrategyNames, AcceptKernelTunersSpellings) {
  EXPECT_EQ(CanonicalStrategyName(""), "auto");
  EXPECT_EQ(CanonicalStrategyName("bayes_opt"), "auto");
  EXPECT_EQ(CanonicalStrategyName("random_sample"), "random");
  EXPECT_EQ(CanonicalStrategyName("particle_swarm"), "pso");
  EXPECT_TRUE(StrategyUsesPriors("bayes_opt"));
  EXPECT_FALSE(StrategyUsesPriors("pso"));
}

TEST(StrategyNames, AnUnknownOneGetsAdvice) {
  EXPECT_EQ(Refusal("diff_evol", {}),
            R"(search.strategy: unknown strategy "diff_evol"; did you mean "diff_evo"?)");
  EXPECT_THAT(Refusal("quantum", {}), HasSubstr("choose from auto, brute_force"));
}

TEST(StrategyOptions, AreChecked) {
  const Value ten = std::int64_t{10};
  EXPECT_EQ(Refusal("pso", {{"popsize", ten}, {"w", ten}, {"constraint_aware", true}}), "accepted");
  EXPECT_EQ(
      Refusal("pso", {{"popsiz", ten}}),
      R"(search.options.popsiz: strategy "pso" has no option "popsiz"; did you mean "popsize"?)");
  EXPECT_THAT(Refusal("pso", {{"popsize", std::int64_t{0}}}), HasSubstr("an integer from 1 to"));
  EXPECT_THAT(Refusal("pso", {{"popsize", 2.5}}), HasSubstr("an integer"));
  EXPECT_THAT(Refusal("pso", {{"w", true}}), HasSubstr("a number"));
  EXPECT_THAT(Refusal("pso", {{"max_fevals", ten}}), HasSubstr("use max_trials"));
  EXPECT_THAT(Refusal("pso", {{"x0", ten}}), HasSubstr("use baseline"));
  EXPECT_THAT(Refusal("mls", {{"restart", ten}}), HasSubstr("true or false"));
  EXPECT_THAT(Refusal("mls", {{"neighbor", "far"}}), HasSubstr("one of Hamming, adjacent"));
  EXPECT_THAT(Refusal("random", {{"w", ten}}), HasSubstr("it takes none"));
}

TEST(StrategyOptions, ChangeTheSearch) {
  const Value two = std::int64_t{2};
  const std::vector<std::pair<std::string, Values>> cases = {
      {"auto", {{"exploration", 10.0}}},
      {"auto", {{"candidates", std::int64_t{10}}}},
      {"genetic_algorithm", {{"method", "single_point"}}},
      {"genetic_algorithm", {{"method", "two_point"}}},
      {"genetic_algorithm", {{"method", "disruptive_uniform"}}},
      {"genetic_algorithm", {{"popsize", two}, {"maxiter", two}}},
      {"simulated_annealing", {{"T", 100.0}}},
      {"simulated_annealing", {{"alpha", 0.0}, {"T_min", 1e-9}}},
      {"pso", {{"popsize", std::int64_t{1}}, {"w", 10.0}}},
      {"firefly_algorithm", {{"alpha", 0.0}}},
      {"diff_evo", {{"method", "rand2exp"}}},
      {"diff_evo", {{"method", "currenttobest1bin"}}},
      {"diff_evo", {{"popsize_times_dimensions", true}}},
      {"basinhopping", {{"stepsize", 0.0}}},
      {"greedy_ils", {{"random_walk", 1.0}}},
      {"adaptive_tabu_greywolf", {{"pack_size", two}}},
      {"hybrid_vndx", {{"cand_pool", two}}},
      {"mls", {{"neighbor", "adjacent"}}},
  };
  const auto space = Grid({10, 10, 10});
  for (const auto& [name, options] : cases) {
    const auto asked = Drive(*MakeStrategy(name, {.space = space, .options = options}), Bowl, 90);
    EXPECT_EQ(asked.size(), 90);
    EXPECT_NE(asked, Drive(*MakeStrategy(name, {.space = space}), Bowl, 90))
        << name << " with " << ToText(options);
  }
}

}  // namespace
}  // namespace tunefleet
