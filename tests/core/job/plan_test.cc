#include "core/job/plan.h"

#include <set>

#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST_F(Plans, DefaultsAreFilledIn) {
  const Plan plan = PlanWith({});
  EXPECT_EQ(plan.name(), "k");
  EXPECT_EQ(plan.profile(), "time_ms");
  EXPECT_EQ(plan.verification(), v1::VERIFICATION_BASELINE);
  EXPECT_EQ(plan.baseline(), std::nullopt);
  EXPECT_THAT(plan.permissions(), ElementsAre());
  EXPECT_FALSE(plan.needs_sensors());
  EXPECT_EQ(PlanWith({{"verify", "false"}}).verification(), v1::VERIFICATION_NONE);
  EXPECT_TRUE(PlanWith({{"objective", "{minimize: energy_j}"}}).needs_sensors());
}

TEST_F(Plans, TheBaselineAnswersForTheOutputsThatNothingElseDoes) {
  Write("y.npy", Npy("<f4", "(10,)", 40));
  for (const char* verify : {"{reference: {entry: r, arguments: [y]}}", "{expected: {y: y.npy}}"}) {
    for (const auto& [z, is_unanswered] :
         std::vector<std::pair<std::string, bool>>{{"access: write", true},
                                                   {"access: write, compare: none", false},
                                                   {"access: write, same_as: y", false},
                                                   {"access: scratch", false}}) {
      SCOPED_TRACE(verify + z);
      const std::string y = "{name: y, type: float, size: n, access: write}";
      const Keys keys = {{"arguments", "[" + y + ", {name: z, type: float, size: n, " + z + "}]"},
                         {"verify", verify}};
      EXPECT_NE(PlanWith(keys).verification(), v1::VERIFICATION_BASELINE);
      EXPECT_EQ(PlanWith(keys).compares_with_baseline(), is_unanswered);
      const std::vector<ResolvedArgument> arguments = ResolveWith(keys).arguments;
      EXPECT_FALSE(arguments[0].against_baseline);
      EXPECT_EQ(arguments[1].against_baseline, is_unanswered);
      EXPECT_EQ(arguments[1].compare == v1::COMPARE_ELEMENTS, is_unanswered);
    }
  }
}

TEST_F(Plans, NativeCodeAndDeviceSettingsNeedPermission) {
  const Keys keys = {{"verify", std::string("{reference: ") + kHostKernel + "}"},
                     {"parameters", "{t: 2, power_limit_w: {values: 250, as: device_setting}}"}};
  EXPECT_THAT(PlanWith(keys).permissions(), ElementsAre("cpu", "device_settings"));
  EXPECT_EQ(ResolveWith(keys).device_settings.power_limit_w, 250);
}

TEST_F(Plans, ASharedWinnerMustSuitEveryWorkloadOfItsSpecialization) {
  Keys keys = {{"specialize", "{T: [float, double]}"},
               {"workloads", "{n: [8, 10]}"},
               {"constraints", "[n % t == 0]"}};
  const Plan apart = PlanWith(keys);
  ASSERT_EQ(apart.groups().size(), 4);
  EXPECT_EQ(apart.SpaceFor(apart.groups()[0], {}).size(), 2);

  keys.insert({{"winner", "shared"}, {"weights", "[1, 3]"}});
  const Plan shared = PlanWith(keys);
  ASSERT_EQ(shared.groups().size(), 2);
  const WorkloadGroup& group = shared.groups()[1];
  EXPECT_EQ(group.workloads[1], (Values{{"T", "double"}, {"n", 10}}));
  EXPECT_THAT(group.weights, ElementsAre(0.25, 0.75));
  EXPECT_EQ(shared.SpaceFor(group, {}).size(), 1);
  EXPECT_TRUE(shared.Admits({{"t", 1}}, group, {}));
  EXPECT_FALSE(shared.Admits({{"t", 4}}, group, {}));
  EXPECT_FALSE(shared.Admits({{"other", 1}}, group, {}));
}

TEST_F(Plans, AConstraintOnTheDeviceIsJudgedOnlyWithOne) {
  const Plan plan = PlanWith({{"constraints", "[t * 1024 <= device.max_threads]"}});
  EXPECT_EQ(plan.CheckedSpaceFor(plan.groups()[0], {{"max_threads", 2048}}).size(), 1);
  EXPECT_THROW((void)plan.CheckedSpaceFor(plan.groups()[0], {{"max_threads", 1024}}), Error);
}

TEST_F(Plans, TheBudgetFollowsTheSearchSettings) {
  const auto budget = [&](const char* search) {
    return PlanWith({{"search", search}}).TrialBudget(1000);
  };
  EXPECT_EQ(budget("{}"), 200);
  EXPECT_EQ(budget("{level: basic}"), 50);
  EXPECT_EQ(budget("{strategy: brute_force}"), 1000);
  EXPECT_EQ(budget("{max_time: 1m}"), 1000);
  EXPECT_EQ(budget("{level: max, max_trials: 7}"), 7);
  EXPECT_EQ(budget("{max_trials: 5000}"), 1000);
  EXPECT_EQ(budget("{max_configs: 300}"), 300);
  EXPECT_EQ(budget("{max_configs: 300, level: basic}"), 50);
  EXPECT_EQ(budget("{max_configs: 30, max_trials: 70}"), 30);
}

TEST_F(Plans, ACoverWeighsGroupsOfOneWorkload) {
  const Plan plan = PlanWith({{"specialize", "{T: [float, double]}"},
                              {"workloads", "{n: [8, 10]}"},
                              {"winner", "{at_most: 2}"},
                              {"weights", "[1, 3]"}});
  EXPECT_EQ(plan.job().at_most(), 2);
  ASSERT_EQ(plan.groups().size(), 4);
  EXPECT_THAT(plan.groups()[3].weights, ElementsAre(1));
  EXPECT_EQ(plan.WeightOf(2), 0.125);
  EXPECT_EQ(plan.WeightOf(3), 0.375);
}

TEST_F(Plans, ASecondObjectiveHasAProfileOfItsOwnAndEndsRacing) {
  Keys keys = {{"objective", "[{minimize: time_ms}, {minimize: energy_j}]"}};
  const Plan plan = PlanWith(keys);
  const Plan swapped = plan.WithObjectivesSwapped();
  EXPECT_TRUE(plan.needs_sensors());
  EXPECT_FALSE(plan.objective_reads_sensors());
  EXPECT_TRUE(swapped.objective_reads_sensors());
  EXPECT_FALSE(plan.RanksByTime(FirstWorkload(plan), {}));
  EXPECT_EQ(plan.profile(), "time_ms");
  EXPECT_EQ(swapped.profile(), "energy_j");
  EXPECT_EQ(swapped.second_objective()->metric(), "time_ms");
  keys["profile"] = "small";
  EXPECT_EQ(PlanWith(keys).WithObjectivesSwapped().profile(), "small.energy_j");
}

TEST_F(Plans, HowConfigsAreJudgedDoesNotChangeTheirTrials) {
  const auto key = [&](const Keys& keys) {
    const Plan plan = PlanWith(keys);
    return plan.SetupKey({{"t", 2}}, FirstWorkload(plan), {});
  };
  EXPECT_EQ(key({}), key({{"winner", "{at_most: 2}"}, {"search", "{max_configs: 9}"}}));
  EXPECT_EQ(key({}), key({{"objective", "[{minimize: time_ms}, {minimize: registers}]"},
                          {"require", "[registers < 64]"}}));
  EXPECT_NE(key({}), key({{"require", "[power_w < 200]"}}));
}

TEST_F(Plans, ABreachSaysHowNearATrialCame) {
  const Plan plan = PlanWith({{"metrics", "{kb: shared_bytes / 1024}"},
                              {"require", "[kb <= 1 << 3, 0 == spill_bytes and time_ms < t]"}});
  const auto breach = [&](const std::map<std::string, double>& metrics) {
    v1::Measurement measurement;
    measurement.set_status(v1::TRIAL_STATUS_OK);
    measurement.set_time_ms(1);
    measurement.mutable_metrics()->insert(metrics.begin(), metrics.end());
    return plan.FindBreach(measurement, {{"t", 2}}, FirstWorkload(plan), {});
  };
  EXPECT_FALSE(breach({{"shared_bytes", 8192}, {"spill_bytes", 0}}));
  const Breach near = breach({{"shared_bytes", 9216}, {"spill_bytes", 0}}).value();
  EXPECT_EQ(near.text, "breaks \"kb <= 1 << 3\" with kb=9");
  EXPECT_LT(near.distance, breach({{"shared_bytes", 10240}, {"spill_bytes", 0}}).value().distance);
  EXPECT_LT(breach({{"shared_bytes", 0}, {"spill_bytes", 8}}).value().distance,
            breach({{"shared_bytes", 0}, {"spill_bytes", 16}}).value().distance);
  EXPECT_EQ(breach({{"spill_bytes", 8}}).value().unrecorded, "shared_bytes");
  EXPECT_TRUE(plan.RanksByTime(FirstWorkload(plan), {}));
  EXPECT_FALSE(plan.FastestWins(FirstWorkload(plan), {}));
}

TEST_F(Plans, ParametersAreDefinedAboveTheSource) {
  Write("a.cl", "one");
  Write("b.cl", "two\r\n");
  const ResolvedBuild build =
      ResolveWith({{"kernel", R"({file: [a.cl, b.cl], entry: k, options: ["-DU={u}", "{{u}}"]})"},
                   {"specialize", "{T: unsigned int}"},
                   {"parameters",
                    "{t: {values: 2, as: constexpr}, on: true, eps: 1e-7, "
                    "u: {values: 3, as: none}}"}})
          .build;
  EXPECT_EQ(build.source,
            "#line 1 \"parameters\"\n"
            "#define T unsigned int\nenum { t = 2 };\n#define on 1\n#define eps 1e-07\n"
            "#line 1 \"a.cl\"\none\n#line 1 \"b.cl\"\ntwo\n");
  EXPECT_THAT(build.options, ElementsAre("-DU=3", "{u}"));
}

TEST_F(Plans, CudaTemplatesAndUnrollFactorsFollowKernelTuner) {
  Write("k.cu", "#pragma unroll loop_unroll_factor_a\n#pragma unroll loop_unroll_factor_b\n");
  const Keys keys = {{"kernel", "{file: k.cu, entry: 't::k<T, t, ns::t>'}"},
                     {"specialize", "{T: float}"},
                     {"parameters", "{t: 2, loop_unroll_factor_a: 0, loop_unroll_factor_b: 4}"}};
  const ResolvedBuild build = ResolveWith(keys).build;
  EXPECT_EQ(PlanWith(keys).name(), "t::k");
  EXPECT_THAT(build.entries, ElementsAre("t::k<float, 2, ns::t>"));
  EXPECT_EQ(build.source,
            "#line 1 \"parameters\"\n"
            "constexpr auto loop_unroll_factor_a = 0;\nconstexpr auto loop_unroll_factor_b = 4;\n"
            "#line 1 \"k.cu\"\n" +
                std::string(35, ' ') + "\n#pragma unroll loop_unroll_factor_b\n");
}

TEST_F(Plans, CommentsAndLayoutDoNotDecideWhetherAnUnrollPragmaIsDropped) {
  const auto compiled = [&](const std::string& source) {
    Write("k.cu", source);
    const Keys keys = {{"kernel", "{file: k.cu, entry: k}"},
                       {"parameters", "{t: 2, loop_unroll_factor_a: 0}"}};
    std::string text = ResolveWith(keys).build.source;
    text.erase(0, text.find("k.cu\"\n") + 6);
    std::erase(text, ' ');
    return text;
  };
  EXPECT_EQ(compiled("#pragma unroll /* c */ loop_unroll_factor_a\nx\n"), "\nx\n");
  EXPECT_EQ(compiled("a\\\nb\n/**/ # pragma \\\n unroll(loop_unroll_factor_a)\nx\n"),
            "a\\\nb\n/**/\n\nx\n");
  EXPECT_EQ(compiled("#pragma unroll loop_unroll_factor_a /* c\n*/\n"), "/*c\n*/\n");
  EXPECT_EQ(compiled("/*\n#pragma unroll loop_unroll_factor_a */\n"),
            "/*\n#pragmaunrollloop_unroll_factor_a*/\n");
  EXPECT_EQ(compiled("#if 0\ndon't\n#endif\n#pragma unroll loop_unroll_factor_a\n"),
            "#if0\ndon't\n#endif\n\n");
}

TEST_F(Plans, ConfigsShareABuildUnlessTheirCodeDiffers) {
  const Plan plan = PlanWith({{"parameters", "{t: {values: [2, 4], as: none}, u: [1, 2]}"}});
  const auto key = [&](int t, int u, int n) {
    return plan.Resolve({{"t", t}, {"u", u}}, {{"n", n}}, {}).build.key;
  };
  EXPECT_EQ(key(2, 1, 10), key(4, 1, 99));
  EXPECT_NE(key(2, 1, 10), key(2, 2, 10));
}

TEST_F(Plans, ThreadsAreRoundedUpToBlocksAndHeldToTheLimits) {
  const ResolvedConfig resolved =
      ResolveWith({{"launch", "{block: [4, t], threads: [n, 2, 3], shared_bytes: n * 4}"}});
  const ResolvedLaunch& launch = resolved.steps[0].launch;
  EXPECT_THAT(launch.block, ElementsAre(4, 2, 1));
  EXPECT_THAT(launch.grid, ElementsAre(3, 1, 3));
  for (const auto& [limit, need] : Values{{"max_threads", 8},
                                          {"max_block_y", 2},
                                          {"max_grid_z", 3},
                                          {"max_shared_bytes", 40},
                                          {"max_buffer_bytes", 40}}) {
    EXPECT_EQ(FindExceededLimit(resolved, {{limit, need}}), std::nullopt);
    EXPECT_THAT(FindExceededLimit(resolved, {{limit, std::get<std::int64_t>(need) - 1}}),
                testing::Optional(HasSubstr("device." + limit)));
  }
}

TEST_F(Plans, StepsChooseArgumentsAndSymbolsAreNotPassed) {
  const ResolvedConfig resolved = ResolveWith(
      {{"kernel", kCudaKernel},
       {"arguments",
        "[{name: a, type: int, size: 1}, {name: c, type: int, size: 1, symbol: d_c}, "
        "{name: b, type: int, value: 1}]"},
       {"steps", "[{}, {entry: last, launch: {block: 1, grid: 7}, arguments: [b, a]}]"}});
  EXPECT_THAT(resolved.build.entries, ElementsAre("k", "last"));
  EXPECT_THAT(resolved.build.symbols, ElementsAre("d_c"));
  EXPECT_THAT(resolved.steps[0].arguments, ElementsAre(0, 2));
  EXPECT_THAT(resolved.steps[1].arguments, ElementsAre(2, 0));
  EXPECT_EQ(resolved.steps[1].launch.grid[0], 7);
}

TEST_F(Plans, ArgumentsGetTheirContents) {
  Write("rows.npy", Npy("<i4", "(2, 3)", 24));
  Write("words.txt", "abc");
  const std::vector<ResolvedArgument> arguments =
      ResolveWith({{"specialize", "{T: half}"}, {"arguments", R"(
  - {name: rows, file: rows.npy, memory: texture}
  - {name: a, type: T, size: len(rows) - 1}
  - {name: b, type: uint8, size: t, fill: {random: [1, 256], seed: 5}}
  - {name: c, type: int, size: n, fill: i * n}
  - {name: d, type: T, value: -2}
  - {name: e, type: char, file: words.txt})"}})
          .arguments;
  EXPECT_THAT(arguments[0].shape, ElementsAre(3, 2));
  EXPECT_EQ(std::get<FileContents>(arguments[0].contents).offset_bytes, 128);
  EXPECT_EQ(arguments[1].bytes(), 10);
  // The first digits of the SHA-256 of "a": stored trials rest on the data being the same.
  EXPECT_EQ(std::get<RandomContents>(arguments[1].contents).seed, 0xca978112ca1bbdca);
  EXPECT_EQ(std::get<RandomContents>(arguments[2].contents).high, Value(256));
  ComputedContents computed = std::get<ComputedContents>(arguments[3].contents);
  computed.constants.Set("i", 3);
  EXPECT_EQ(computed.expression.EvaluateInteger(computed.constants), 30);
  EXPECT_THAT(std::get<ScalarContents>(arguments[4].contents),
              ElementsAre(std::byte{0x00}, std::byte{0xC0}));
  EXPECT_EQ(arguments[5].count, 3);
}

TEST_F(Plans, AFileOfUntypedBytesIsNeitherGuessedAtNorConverted) {
  Write("x.npy", Npy("|V1", "(10,)", 10));
  const auto expecting = [&](const std::string& type) {
    return ResolveWith({{"arguments", "[{name: y, size: n, access: write, type: " + type + "}]"},
                        {"verify", "{expected: {y: x.npy}}"}});
  };
  const auto is_refused = testing::HasSubstr("does not say which floats");
  EXPECT_TRUE(expecting("float8_e4m3").arguments[0].expected);
  for (const char* type : {"float4_e2m1", "float8_e5m2", "float32"}) {
    EXPECT_THAT(RefusalOf([&] { return expecting(type); }), is_refused);
  }
  EXPECT_THAT(RefusalOf([&] { return ResolveWith({{"arguments", "[{name: x, file: x.npy}]"}}); }),
              is_refused);
}

TEST_F(Plans, OneFileOfFloatsServesEveryPrecision) {
  Write("x.npy", Npy("<f8", "(3,)", 24));
  Keys keys = {
      {"specialize", "{T: [float, double]}"},
      {"arguments",
       "[{name: x, type: T, file: x.npy}, {name: y, type: half, size: len(x), access: write}]"},
      {"verify", "{expected: {y: x.npy}}"}};
  const Plan plan = PlanWith(keys);
  const auto arguments_for = [&](const char* type) {
    return plan.Resolve({{"t", 2}}, {{"T", type}, {"n", 10}}, {}).arguments;
  };
  const std::vector<ResolvedArgument> narrow = arguments_for("float");
  EXPECT_EQ(narrow[0].bytes(), 12);
  EXPECT_EQ(std::get<FileContents>(narrow[0].contents).stored_type, ElementType::kFloat64);
  EXPECT_EQ(narrow[1].expected.value().stored_type, ElementType::kFloat64);
  EXPECT_EQ(std::get<FileContents>(arguments_for("double")[0].contents).stored_type, std::nullopt);

  keys["specialize"] = "{T: [double, int64]}";
  EXPECT_THAT(RefusalOf([&] { return PlanWith(keys); }), HasSubstr("holds float64"));
}

TEST_F(Plans, TheJobsTolerancesLeaveIntegersExact) {
  const std::vector<ResolvedArgument> arguments =
      ResolveWith({{"verify", "{rtol: 0.5, atol: 0.25}"}, {"arguments", R"(
  - {name: a, type: float, size: n, access: write, rtol: 0}
  - {name: b, type: int, size: n, access: write}
  - {name: c, type: float, size: n, access: scratch})"}})
          .arguments;
  EXPECT_EQ(arguments[0].tolerance.Allowed(100, 100), 0.25);
  EXPECT_EQ(arguments[1].tolerance.Allowed(100, 100), 0);
  EXPECT_EQ(arguments[1].compare, v1::COMPARE_ELEMENTS);
  EXPECT_EQ(arguments[2].compare, v1::COMPARE_NONE);
}

TEST_F(Plans, ACommandGetsValuesAsWholeWords) {
  const ResolvedConfig resolved =
      ResolveWith({{"kernel", ""},
                   {"launch", ""},
                   {"arguments", ""},
                   {"parameters", "{t: ['a b; c']}"},
                   {"environment", "{N: '{n}'}"},
                   {"command", "{build: [make, 'T={t}'], run: [./a, '{n}', '${HOME}']}"}});
  EXPECT_THAT(resolved.build.commands, ElementsAre(ElementsAre("make", "T=a b; c")));
  EXPECT_THAT(resolved.run, ElementsAre("./a", "10", "${HOME}"));
  EXPECT_THAT(resolved.environment, ElementsAre(Pair("N", "10")));
}

TEST_F(Plans, AFailedTrialHasNoObjective) {
  const Plan plan = PlanWith({{"metrics", "{rate: n / time_ms, twice: 2 * rate, odd: 1 / (t - 2)}"},
                              {"objective", "{maximize: twice}"}});
  const Values config = {{"t", 2}};
  v1::Measurement measurement;
  measurement.set_time_ms(4);
  measurement.set_status(v1::TRIAL_STATUS_OK);
  EXPECT_THAT(plan.Metrics(measurement, config, FirstWorkload(plan), {}),
              ElementsAre(Pair("rate", 2.5), Pair("twice", 5)));
  EXPECT_EQ(plan.ObjectiveAt(2, measurement, config, FirstWorkload(plan), {}), 10);
  measurement.set_status(v1::TRIAL_STATUS_WRONG_RESULT);
  EXPECT_EQ(plan.ObjectiveAt(2, measurement, config, FirstWorkload(plan), {}), std::nullopt);
}

TEST_F(Plans, SlowConfigsAreHopelessOnlyIfTimeAloneDecides) {
  const auto ranks_by_time = [&](const std::string& metric) {
    const Plan plan =
        PlanWith({{"metrics", "{m: " + metric + "}"}, {"objective", "{maximize: m}"}});
    return plan.RanksByTime(FirstWorkload(plan), {});
  };
  EXPECT_TRUE(ranks_by_time("n / time_ms"));
  EXPECT_FALSE(ranks_by_time("t / time_ms"));
  EXPECT_FALSE(ranks_by_time("time_ms"));
  EXPECT_FALSE(ranks_by_time("1 / time_ms / power_w"));
}

TEST_F(Plans, ABestKeepsTheLengthOfAFileAsANumber) {
  Write("x.npy", Npy("<i4", "(6,)", 24));
  const Plan plan = PlanWith({{"arguments", "[{name: x, file: x.npy}]"},
                              {"constraints", "[len( x ) % t == 0]"},
                              {"launch", "{block: t, threads: len(x)}"}});
  const v1::Usage usage = plan.UsageFor(FirstWorkload(plan));
  EXPECT_THAT(usage.constraints(), ElementsAre("(6) % t == 0"));
  EXPECT_THAT(usage.steps(0).launch().threads(), ElementsAre("(6)"));
}

class SetupKeys : public Plans {
 protected:
  [[nodiscard]] std::string KeyWith(const Keys& keys) const {
    const Plan plan = PlanWith(keys);
    return plan.SetupKey({{"t", 2}}, FirstWorkload(plan), TypicalGpuLimits());
  }
};

// Stored trials are found by it: a change here makes a fleet measure everything again.
TEST_F(SetupKeys, StayAsTheyAreStored) {
  EXPECT_EQ(KeyWith({}), "69d37a974f336a4b3545bf9f5e2478d44b1a6b0cb9bfb818fbc0a32291a7c2a7");
}

TEST_F(SetupKeys, IgnoreWhatDoesNotTouchATrial) {
  EXPECT_EQ(KeyWith({{"name", "renamed"},
                     {"parameters", "{t: [8, 2, 4]}"},
                     {"constraints", "[t < 8]"},
                     {"workloads", "{n: [10, 20]}"},
                     {"launch", "{block: 2, grid: 5}"},
                     {"metrics", "{rate: n / time_ms}"},
                     {"search", "{strategy: random, seed: 3}"}}),
            KeyWith({}));
}

TEST_F(SetupKeys, ChangeWithAllThatDoes) {
  Write("a.bin", std::string(40, 'a'));
  Write("b.bin", std::string(40, 'b'));
  const std::string y = "[{name: y, size: n, type: ";
  std::set<std::string> seen = {KeyWith({})};
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"kernel", "{source: ';', entry: k, language: opencl}"},
           {"parameters", "{t: {values: 2, as: none}}"},
           {"workloads", "{n: 9}"},
           {"launch", "{block: t, threads: 2 * n}"},
           {"arguments", y + "double, access: write}]"},
           {"arguments", y + "float, access: write, compare: sum}]"},
           {"arguments", y + "float, access: read_write}]"},
           {"arguments", y + "float, access: read_write, fill: {seed: 1}}]"},
           {"arguments", y + "float, access: read_write, fill: i}]"},
           {"arguments", y + "float, access: read_write, file: a.bin}]"},
           {"arguments", y + "float, access: read_write, file: b.bin}]"},
           {"verify", "false"},
           {"verify", "{rtol: 0.1}"},
           {"verify", "{expected: {y: a.bin}}"},
           {"verify", "{expected: {y: b.bin}}"},
           {"verify", "{reference: {entry: one}}"},
           {"verify", "{reference: {entry: two}}"},
           {"measure", "{cache: warm}"},
           {"measure", "{samples: 3}"},
           {"objective", "{minimize: energy_j}"}}) {
    EXPECT_TRUE(seen.insert(KeyWith({{key, value}})).second) << key << ": " << value;
  }
}

}  // namespace
}  // namespace tunefleet
