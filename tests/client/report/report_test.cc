#include "client/report/report.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>

#include "client/report/collector.h"
#include "client/report/failure_groups.h"
#include "client/report/findings.h"
#include "core/base/random.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

v1::Measurement Timed(double time_ms, double noise = 0.001) {
  v1::Measurement measurement;
  measurement.set_status(v1::TRIAL_STATUS_OK);
  measurement.set_time_ms(time_ms);
  measurement.set_time_low_ms(time_ms * (1 - noise));
  measurement.set_time_high_ms(time_ms * (1 + noise));
  for (int i = -10; i <= 10; ++i) measurement.add_samples_ms(time_ms * (1 + noise * i / 4));
  measurement.set_sample_count(measurement.samples_ms_size());
  return measurement;
}

v1::Measurement Crashed(const std::string& message) {
  v1::Measurement measurement;
  measurement.set_status(v1::TRIAL_STATUS_CRASHED);
  measurement.set_message(message);
  return measurement;
}

// One search over the parameters a, b and c, whose baseline is all zeros.
struct Script {
  static ValueMap Config(std::int64_t a, std::int64_t b = 0, std::int64_t c = 0) {
    return ToProto(Values{{"a", a}, {"b", b}, {"c", c}});
  }
  static ValueMap Workload(std::int64_t n) { return ToProto(Values{{"n", n}}); }

  explicit Script(int workloads = 1) {
    for (const char* name : {"a", "b", "c"}) job.add_parameters()->set_name(name);
    v1::SearchStatus& search = *status.add_searches();
    for (int n = 0; n < workloads; ++n) *search.add_workloads()->mutable_values() = Workload(n);
    *search.mutable_baseline() = Config(0);
  }

  void Try(const ValueMap& config, const v1::Measurement& measurement, int workload = 0) {
    v1::Trial& trial = trials.emplace_back();
    *trial.mutable_config() = config;
    *trial.mutable_workload() = Workload(workload);
    *trial.mutable_measurement() = measurement;
  }

  void TryAll(const std::function<v1::Measurement(int, int, int)>& measure) {
    for (int i = 0; i < 64; ++i)
      Try(Config(i / 16, i / 4 % 4, i % 4), measure(i / 16, i / 4 % 4, i % 4));
  }

  void Contend(const ValueMap& config, const v1::Measurement& measurement, bool wins = false) {
    Try(config, measurement);
    v1::Final::Contender& entry = *final.add_contenders();
    *entry.mutable_config() = config;
    *entry.add_measurements() = measurement;
    if (wins) *status.mutable_searches(0)->add_results()->mutable_config() = config;
  }

  [[nodiscard]] ShownSearch Search() const {
    Collector collector(status, job);
    collector.Add(final);
    for (const v1::Trial& trial : trials) collector.Add(trial);
    return std::move(collector).Finish().front();
  }

  [[nodiscard]] std::vector<std::string> Words() const {
    const ShownSearch search = Search();
    return Findings(search, FindEffects(search), FindSpread(search));
  }

  v1::Job job;
  v1::JobStatus status;
  v1::Final final;
  std::vector<v1::Trial> trials;
};

TEST(Effects, ParametersThatActOnlyTogetherShareTheImportance) {
  Script script;
  script.TryAll([](int a, int b, int) { return Timed(a == b ? 1 : 2); });
  const ShownSearch search = script.Search();
  const Effects effects = FindEffects(search);
  ASSERT_EQ(effects.parameters.size(), 3);
  EXPECT_NEAR(effects.parameters[0].importance, 0.5, 0.1);
  EXPECT_NEAR(effects.parameters[1].importance, 0.5, 0.1);
  EXPECT_EQ(effects.parameters[2].parameter, 2);
}

TEST(Effects, AGuidedSampleDoesNotCreditAParameterThatOnlyKeepsGoodCompany) {
  Script script;
  Random random(3);
  for (int c = 0; c < 120; ++c) {
    const auto a = static_cast<int>(random.Below(4));
    const auto b = random.Uniform() < 0.8 ? a : static_cast<int>(random.Below(4));
    script.Try(Script::Config(a, b, c), Timed((1 + a) * (1 + random.Uniform() / 50)));
  }
  const ShownSearch search = script.Search();
  const Effects effects = FindEffects(search);
  EXPECT_EQ(effects.parameters[0].parameter, 0);
  EXPECT_GT(effects.parameters[0].importance, 0.95);
  EXPECT_GT(effects.fit, 0.95);
}

TEST(Effects, PureNoiseIsCalledAHint) {
  Script script;
  Random random(5);
  script.TryAll([&](int, int, int) { return Timed(1 + random.Uniform()); });
  const ShownSearch search = script.Search();
  EXPECT_THAT(CaveatOnEffects(search, FindEffects(search)), HasSubstr("as a hint"));
}

TEST(Findings, CreditOnlyTheValuesWhoseChangeWasMeasured) {
  Script script;
  script.Contend(Script::Config(0), Timed(6));
  script.Contend(Script::Config(1, 1, 1), Timed(2), /*wins=*/true);
  script.Try(Script::Config(0, 1, 1), Timed(5));
  script.Try(Script::Config(1, 0, 1), Timed(2.02));
  const std::vector<std::string> words = script.Words();
  EXPECT_EQ(words[0],
            "The winner takes 2.000 ms. That is 3.00× faster than the baseline (6.000 ms).");
  EXPECT_THAT(words[1], HasSubstr("with all else as in the winner, a=0 is 2.50× slower."));
  EXPECT_THAT(words[1], HasSubstr("Another value of b costs under 5%"));
  EXPECT_THAT(words[1], HasSubstr("No trial differs from it in c alone."));
}

TEST(Findings, TellALeadFromATieWithSamplesAndWithout) {
  for (const bool has_samples : {true, false}) {
    for (const double noise : {0.001, 0.2}) {
      Script script;
      script.Contend(Script::Config(0), Timed(1.05, noise));
      script.Contend(Script::Config(1), Timed(1, noise), /*wins=*/true);
      for (v1::Final::Contender& entry : *script.final.mutable_contenders()) {
        if (!has_samples) entry.mutable_measurements(0)->clear_samples_ms();
      }
      EXPECT_THAT(script.Words(),
                  Contains(HasSubstr(noise < 0.01 ? "beyond the noise" : "so the two tie")));
    }
  }
}

TEST(Findings, PreferTheFinalToTheTrialsAndOwnUpToTheDifference) {
  Script script;
  script.Contend(Script::Config(0), Timed(3));
  script.Contend(Script::Config(1), Timed(1), /*wins=*/true);
  for (v1::Trial& trial : script.trials) *trial.mutable_measurement() = Timed(3);
  EXPECT_THAT(script.Words(), Contains(HasSubstr("a=0 is 3.00× slower")));
  EXPECT_THAT(script.Words(),
              Contains(HasSubstr("3.000 ms in its trial and 1.000 ms in the final")));
}

TEST(Findings, ATieInTheFinalIsNoReasonWhateverTheTrialsSaid) {
  Script script;
  script.Contend(Script::Config(0), Timed(9));
  script.Contend(Script::Config(1, 1), Timed(1), /*wins=*/true);
  script.Contend(Script::Config(1, 0), Timed(1));
  *script.trials.back().mutable_measurement() = Timed(1.17);
  EXPECT_THAT(script.Words(), Not(Contains(HasSubstr("17%"))));
  EXPECT_THAT(script.Words(), Contains(HasSubstr("1 other comes within 5% of the winner")));
}

TEST(Findings, GiveNoReasonThatTheNoiseCouldExplain) {
  Script script;
  script.Try(Script::Config(0), Timed(1.2, 0.3));
  script.Try(Script::Config(1), Timed(1, 0.3));
  EXPECT_THAT(script.Words(), Not(Contains(HasSubstr("Why it leads"))));
}

TEST(Findings, SayWhyTheQuickestFinalistDidNotWin) {
  Script script;
  script.Contend(Script::Config(0), Timed(1.005), /*wins=*/true);
  script.Contend(Script::Config(1), Timed(1));
  EXPECT_THAT(script.Words(), Contains(HasSubstr("(a=1) was 0.5% faster in the final")));
}

TEST(Findings, GiveNoRatioOfAnObjectiveThatCanBeNegative) {
  Script script;
  script.job.mutable_objective()->set_metric("score");
  script.job.mutable_objective()->set_maximize(true);
  for (int a = 0; a < 3; ++a) {
    v1::Measurement measurement = Timed(1);
    (*measurement.mutable_metrics())["score"] = 4 * a - 5;
    script.Try(Script::Config(a), measurement);
  }
  const std::vector<std::string> words = script.Words();
  EXPECT_EQ(words[0],
            "The leader has score 3, where higher is better. That is better by 8 than the baseline "
            "(-5).");
  EXPECT_THAT(words, Not(Contains(HasSubstr("%"))));
}

// Sparse trials, so that some parameters have no neighbor, and a final that disagrees with them.
TEST(Findings, TheValueThatCostsMostToGiveUpIsTheLargestInTheTable) {
  int sentences = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    Script script;
    std::array<double, 3> least = {1e9, 1e9, 1e9};  // With another a, b or c than the winner.
    script.Contend(Script::Config(0), Timed(1), /*wins=*/true);
    for (int i = 1; i < 27; ++i) {
      if (random.Below(3) > 0) continue;
      const std::array config = {i / 9, i / 3 % 3, i % 3};
      const double time_ms = 1.5 + 8 * random.Uniform();
      if (random.Below(2) == 0) {
        script.Try(Script::Config(config[0], config[1], config[2]), Timed(time_ms));
      } else {
        script.Contend(Script::Config(config[0], config[1], config[2]), Timed(time_ms));
        *script.trials.back().mutable_measurement() = Timed(1.5 + 8 * random.Uniform());
      }
      for (int p = 0; p < 3; ++p)
        least[p] = config[p] == 0 ? least[p] : std::min(least[p], time_ms);
    }
    const double most = std::ranges::max(least);
    if (most == 1e9) continue;
    const std::string reasons = script.Words()[1];
    const std::string claim = reasons.substr(reasons.find("tried with another"));
    EXPECT_THAT(claim, HasSubstr(fmt::format("is {:.2f}× slower", most))) << seed;
    for (int p = 0; p < 3; ++p) {
      const std::string name = {' ', static_cast<char>('a' + p), ' '};
      EXPECT_EQ(claim.find(name) < claim.find("×"), least[p] == most) << claim;
    }
    ++sentences;
  }
  EXPECT_GT(sentences, 30);
}

TEST(Findings, DoNotSayThatOtherValuesComeCloseWhenTheyFail) {
  Script script;
  script.Try(Script::Config(0), Timed(1));
  script.Try(Script::Config(0, 1), Timed(1.01));
  EXPECT_THAT(script.Words(), Not(Contains(HasSubstr("No one value"))));
  script.Try(Script::Config(1), Crashed("no"));
  EXPECT_THAT(script.Words(), Not(Contains(HasSubstr("No one value"))));
  script.Try(Script::Config(1, 1), Timed(1.02));
  EXPECT_THAT(script.Words(), Contains(HasSubstr("No one value explains it")));
}

TEST(Findings, CountNoConfigThatBreaksARequirementAsARival) {
  Script script;
  v1::Measurement barred = Timed(1);
  barred.set_message("cannot win: it breaks \"r < 2\" with r=3");
  script.Contend(Script::Config(0), barred);
  EXPECT_THAT(script.Words(), ElementsAre("No config that ran meets the requirements."));
  script.Contend(Script::Config(1), Timed(2), /*wins=*/true);
  script.Contend(Script::Config(2), Timed(4));
  const std::vector<std::string> words = script.Words();
  EXPECT_EQ(words[0],
            "The winner takes 2.000 ms. That is 2.00× slower than the baseline (1.000 ms), which "
            "breaks \"r < 2\" with r=3.");
  EXPECT_THAT(words, Contains(HasSubstr("The runner-up (a=2) is 2.00× slower")));
  EXPECT_THAT(words, Contains("1 config ran but cannot win. It (a=0) breaks \"r < 2\" with r=3, "
                              "and its trial was 2.00× faster than the winner's."));
}

TEST(Findings, GiveTheOtherEndOfAFront) {
  Script script;
  script.job.mutable_second_objective()->set_metric("energy_j");
  for (const int a : {1, 0}) {
    v1::Measurement measurement = Timed(3 - 2 * a);
    (*measurement.mutable_metrics())["energy_j"] = 5 + a;
    script.Contend(Script::Config(a), measurement, /*wins=*/a == 1);
    *script.status.mutable_searches(0)->add_front()->mutable_config() = Script::Config(a);
  }
  EXPECT_THAT(
      script.Words(),
      Contains("The final confirmed a Pareto front of 2 configs. The best in energy_j (a=0) "
               "has 5 against the winner's 6, and is 3.00× slower."));
}

TEST(Collector, ScoresASharedSearchByMeanSpeedupAndDropsUnfinishedConfigs) {
  Script script(2);
  script.Try(Script::Config(0), Timed(1), 0);
  script.Try(Script::Config(0), Timed(100), 1);
  script.Try(Script::Config(1), Timed(0.25), 0);
  script.Try(Script::Config(1), Timed(200), 1);
  script.Try(Script::Config(2), Timed(0.01), 0);
  script.Try(Script::Config(2), Crashed("no"), 1);
  script.Try(Script::Config(3), Timed(0.01), 0);
  const ShownSearch search = script.Search();
  ASSERT_EQ(search.trials.size(), 3);
  EXPECT_EQ(search.ConfigAt(search.winner.value()), FromProto(Script::Config(1)));
  EXPECT_DOUBLE_EQ(search.contenders[0].value, (4 + 0.5) / 2);
}

TEST(Overview, TheHistogramHoldsEveryTrial) {
  Script script;
  Random random(7);
  script.TryAll([&](int, int, int) { return Timed(1 + 20 * random.Uniform()); });
  const ShownSearch search = script.Search();
  std::size_t total = 0;
  for (const std::size_t count : FindSpread(search).counts) total += count;
  EXPECT_EQ(total, 64);
}

TEST(FailureGroups, NameWhatTheirConfigsShare) {
  Script script;
  script.TryAll([](int a, int b, int c) {
    if (a >= 2 && b == 3) return Crashed("needs " + std::to_string(1000 * a + c) + " bytes");
    return a + b + c == 0 ? Crashed("other") : Timed(1);
  });
  const std::vector<FailureGroup> groups = GroupFailures(script.Search(), 10);
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].count, 8);
  EXPECT_THAT(groups[0].traits, ElementsAre("a=2 or 3", "b=3"));
  EXPECT_EQ(groups[0].others_with_traits, 0);
  EXPECT_THAT(groups[1].traits, ElementsAre());
}

TEST(Report, NoTextOfAUserBecomesMarkup) {
  const std::string hostile = "</script><b id=mark>\xff{{data}}";
  Script script;
  script.Try(Script::Config(0), Crashed(hostile));
  const Report report(
      {{.name = hostile, .facts = {hostile}, .notes = {hostile}, .searches = {script.Search()}}});
  const std::string html = report.Html();
  EXPECT_THAT(html, Not(HasSubstr("<b id=mark")));
  EXPECT_THAT(html, HasSubstr("<h1>&lt;/script&gt;&lt;b id=mark&gt;?{{data}}</h1>"));
  EXPECT_THAT(html, HasSubstr("Chart.js Contributors"));
}

}  // namespace
}  // namespace tunefleet::client
