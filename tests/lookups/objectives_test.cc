// Requirements and a second objective, from the job to its lookups.

#include "core/lookup/bests_json.h"
#include "server/scheduler/search/front.h"
#include "server/store/series.h"
#include "tests/lookups/fixture.h"

namespace tunefleet::server {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The larger x, the quicker a config is, and the more it takes of everything else. But 3 is slow.
class ObjectivesTest : public LookupsFixture {
 protected:
  bool IsRight(const Values& /*config*/, std::int64_t /*n*/,
               const std::string& /*toolkit*/) override {
    return true;
  }
  double TimeOf(const Question& q) override { return q.x == 3 ? 9 : LookupsFixture::TimeOf(q); }

  void Amend(const Question& q, v1::Measurement& measurement) {
    const std::scoped_lock lock(mutex);
    auto& metrics = *measurement.mutable_metrics();
    metrics["shared_bytes"] = static_cast<double>(q.x * q.n * 16);
    metrics["registers"] = q.x <= 4 ? 32 : 64;
    if (running.more.find("power_w") != std::string::npos) metrics["power_w"] = power(q);
    if (q.in_final && q.x == wrong_in_final) measurement.set_status(v1::TRIAL_STATUS_WRONG_RESULT);
  }

  static Spec With(const std::string& more) { return {.x = {1, 2, 3, 4, 8}, .more = more}; }

  // 0 for nothing.
  std::int64_t X(v1::GetBestConfigRequest request, const std::string& profile = "") {
    request.set_profile(profile);
    if (request.has_job() && !profile.empty()) request.mutable_job()->set_profile(profile);
    if (request.has_job()) request.set_profile(request.job().profile());
    const auto response = Ask(request);
    return response ? response->config().at("x").int_value() : 0;
  }

  std::vector<std::int64_t> Answers(const Spec& spec, std::int64_t n,
                                    const std::string& profile = "") {
    return {X(ByHash(spec, n), profile), X(ByName(spec, n), profile), X(ByFile(spec, n), profile)};
  }

  static std::vector<std::int64_t> FrontOf(const v1::JobStatus& job) {
    std::vector<std::int64_t> front;
    for (const v1::Contender& member : job.searches(0).front()) {
      front.push_back(member.config().at("x").int_value());
    }
    return front;
  }

  std::function<double(const Question&)> power = [](const Question& q) { return 10 * q.x; };
  std::int64_t wrong_in_final = 0;
  ScriptedAgent agent{*server,
                      "card",
                      [this](const Question& q) { return TimeOf(q); },
                      1,
                      8,
                      {.amend = [this](const Question& q, const Values& /*config*/,
                                       v1::Measurement& measurement) { Amend(q, measurement); }}};
};

TEST_F(ObjectivesTest, AConfigThatBreaksARequirementIsListedAndCannotWinEvenAsTheBaseline) {
  const v1::JobStatus job =
      Submitted(With("require: [shared_bytes <= 4096]\nbaseline: {T: float, x: 8}"));
  EXPECT_EQ(WinnerOf(job), 4);
  EXPECT_EQ(job.searches(0).results(0).speedup(), 0.5);
  EXPECT_EQ(job.trials().failed(), 0);
  v1::ListTrialsRequest request;
  request.set_job_id(job.id());
  const v1::ListTrialsResponse page = ListJobTrials(*database, request);
  EXPECT_EQ(page.trials(0).measurement().message(),
            "cannot win: it breaks \"shared_bytes <= 4096\" with shared_bytes=8192");
  EXPECT_EQ(page.trials(1).measurement().message(), "");
  // The trials are as good as ever for a job without it.
  const v1::JobStatus free = Submitted(With("baseline: {T: float, x: 8}"));
  EXPECT_EQ(WinnerOf(free), 8);
  EXPECT_EQ(free.trials().measured(), 0);
}

TEST_F(ObjectivesTest, ARequirementHasToHoldInTheTrialAndInTheFinal) {
  power = [](const Question& q) { return (q.in_final ? q.x > 1 && q.x < 8 : q.x == 8) ? 90 : 10; };
  const Spec spec = With("require: [power_w < 50]\nbaseline: {T: float, x: 8}");
  EXPECT_EQ(WinnerOf(Submitted(spec)), 1);

  power = [](const Question& q) { return q.in_final ? 60 + q.x : 10; };
  Spec again = spec;
  again.remeasure = true;
  EXPECT_THAT(Submitted(again).message(),
              AllOf(HasSubstr("in the final, no config meets"), HasSubstr("power_w=61")));
  EXPECT_THAT(Answers(spec, 64), ElementsAre(0, 0, 0));
}

TEST_F(ObjectivesTest, ACoverIsChosenAgainWhenItsConfigBreaksARequirementInAFinal) {
  power = [](const Question& q) { return q.in_final && q.x == 8 && q.n == 128 ? 90 : 10; };
  Spec spec = With("require: [power_w < 50]");
  spec.n = {64, 128};
  running = spec;
  v1::Job cover = spec.Job();
  cover.set_winner(v1::WINNER_AT_MOST);
  cover.set_at_most(1);
  const v1::JobStatus job = Tune(cover);
  EXPECT_EQ(WinnerOf(job, 0), 4);
  EXPECT_EQ(WinnerOf(job, 1), 4);
}

TEST_F(ObjectivesTest, AStoredBestThatBreaksTheNewestRequirementIsNeitherKeptNorAFallback) {
  Spec old = With("");
  old.n = {64, 128};
  Submitted(old);
  const Spec spec = With("metrics: {kb: shared_bytes / 1024}\nrequire: [kb <= 4]");
  EXPECT_EQ(X(ByFile(spec, 64)), 0);
  EXPECT_THAT(refusal, HasSubstr("breaks \"kb <= 4\" with kb=8"));

  const v1::JobStatus job = Submitted(spec);
  EXPECT_THAT(job.searches(0).results(0).replaced().reason(), HasSubstr("with kb=8"));
  EXPECT_THAT(Answers(spec, 64), ElementsAre(4, 4, 4));
  EXPECT_THAT(Answers(spec, 128), ElementsAre(4, 4, 4));
}

TEST_F(ObjectivesTest, AStoredBestThatLacksTheMetricIsMeasuredAgainstIt) {
  Submitted(With(""));
  const Spec loose = With("require: [power_w < 90]");
  Submitted(loose);
  EXPECT_THAT(Answers(loose, 100), ElementsAre(8, 8, 8));
  const Spec tight = With("require: [power_w < 50]");
  Submitted(tight);
  EXPECT_THAT(Answers(tight, 100), ElementsAre(4, 4, 4));
}

TEST_F(ObjectivesTest, WhereNothingMeetsARequirementTheNearestIsNamedAndNothingFallsBack) {
  Spec spec = With("require: [shared_bytes <= 4096]");
  spec.n = {64, 512};
  const v1::JobStatus job = Submitted(spec);
  EXPECT_EQ(job.state(), v1::JOB_STATE_FAILED);
  EXPECT_EQ(job.searches(1).message(),
            "no config meets `require`; the nearest, T=float, x=1 breaks \"shared_bytes <= 4096\" "
            "with shared_bytes=8192");
  EXPECT_THAT(Answers(spec, 32), ElementsAre(4, 4, 4));
  EXPECT_THAT(Answers(spec, 512), ElementsAre(0, 0, 0));
  EXPECT_THAT(refusal, HasSubstr("broke a requirement"));
  Submitted(With(""));
  EXPECT_EQ(X(ByHash(spec, 512)), 8);
}

TEST_F(ObjectivesTest, AMetricThatIsNeverRecordedEndsTheSearchEarlyAndLeavesTheBest) {
  Submitted(With(""));
  Spec spec = With("require: [spill_bytes == 0]");
  for (std::int64_t x = 9; x < 100; ++x) spec.x.push_back(x);
  const v1::JobStatus job = Submitted(spec);
  EXPECT_THAT(job.message(), HasSubstr("`require` reads spill_bytes, which no trial on model"));
  EXPECT_LT(job.trials().measured(), 50);
  EXPECT_EQ(X(ByHash(spec, 64)), 8);
  EXPECT_THAT(
      Submitted(With("objective: [{minimize: time_ms}, {minimize: spill_bytes}]")).message(),
      HasSubstr("a value for the objective \"spill_bytes\""));
}

TEST_F(ObjectivesTest, BothEndsOfTheFrontAreServedAndTheFirstIsTheDefault) {
  const Spec spec = With("objective: [{minimize: time_ms}, {minimize: shared_bytes}]");
  const v1::JobStatus job = Submitted(spec);
  EXPECT_EQ(job.second_objective(), "shared_bytes");
  EXPECT_THAT(FrontOf(job), ElementsAre(8, 4, 2, 1));
  EXPECT_EQ(job.searches(0).front(1).second_objective(), 4096);
  EXPECT_EQ(job.searches(0).results_size(), 1);
  EXPECT_THAT(Answers(spec, 64), ElementsAre(8, 8, 8));
  EXPECT_THAT(Answers(spec, 100, "shared_bytes"), ElementsAre(1, 1, 1));
  EXPECT_THAT(FrontOf(Submitted(spec)), ElementsAre(8, 4, 2, 1));
  EXPECT_EQ(agent.finals(), 1);

  const Spec swapped = With("objective: [{minimize: shared_bytes}, {minimize: time_ms}]");
  EXPECT_THAT(FrontOf(Submitted(swapped)), ElementsAre(1, 2, 4, 8));
  EXPECT_THAT(Answers(swapped, 64), ElementsAre(1, 1, 1));
  EXPECT_THAT(Answers(swapped, 64, "time_ms"), ElementsAre(8, 8, 8));
}

TEST_F(ObjectivesTest, ExportedBestsKeepTheDefaultEndAndTheRequirements) {
  const Spec spec = With(
      "metrics: {rate: 1 / time_ms}\nobjective: [{maximize: rate}, {minimize: shared_bytes}]\n"
      "require: [registers < 64]");
  const v1::JobStatus job = Submitted(spec);
  EXPECT_THAT(FrontOf(job), ElementsAre(4, 2, 1));
  BestSet set;
  for (const char* profile : {"rate", "shared_bytes"}) {
    v1::GetBestConfigRequest request = ByHash(spec, 64);
    request.set_profile(profile);
    set.bests.push_back(Ask(request).value().best());
  }
  set.rules =
      database->Transact([&](Transaction& tx) { return ReadKernelRules(tx, {job.kernel_hash()}); });
  BestIndex index;
  index.PutAll(BestsFromJson(BestsToJson(set)));
  EXPECT_EQ(index.Find(ByHash(spec, 100)).response.value().config().at("x").int_value(), 4);
}

TEST_F(ObjectivesTest, ATieInOneObjectiveGoesToTheBetterInTheOther) {
  Spec spec = With("objective: [{minimize: time_ms}, {minimize: registers}]");
  spec.x = {1, 8};
  Submitted(spec);
  EXPECT_EQ(X(ByHash(spec, 64), "registers"), 1);
  spec.x = {1, 2, 3, 4, 8};
  EXPECT_THAT(FrontOf(Submitted(spec)), ElementsAre(8, 4));
  EXPECT_EQ(X(ByHash(spec, 64), "registers"), 4);
}

TEST_F(ObjectivesTest, ASharedWinnerHasAFrontAndOnlyWhatPassesTheFinalIsOnIt) {
  wrong_in_final = 2;
  Spec spec = With("objective: [{minimize: time_ms}, {minimize: power_w}]");
  spec.n = {64, 128};
  spec.shared = true;
  EXPECT_THAT(FrontOf(Submitted(spec)), ElementsAre(8, 4, 1));
  EXPECT_THAT(Answers(spec, 128), ElementsAre(8, 8, 8));
  EXPECT_THAT(Answers(spec, 128, "power_w"), ElementsAre(1, 1, 1));
}

TEST_F(ObjectivesTest, ALongFrontKeepsItsEnds) {
  Spec spec = With("objective: [{minimize: time_ms}, {minimize: shared_bytes}]");
  for (std::int64_t x = 9; x <= 160; ++x) spec.x.push_back(x);
  const std::vector<std::int64_t> front = FrontOf(Submitted(spec));
  ASSERT_GE(front.size(), 24);
  EXPECT_LE(front.size(), 48);
  EXPECT_EQ(front.front(), 160);
  EXPECT_EQ(front.back(), 1);
}

TEST(Front, WhatIsGivenUpFirstIsFurthestBehindOrAddsLeast) {
  std::vector<CostPair> costs = {{1, 8}, {2, 4}, {2.1, 3.9}, {8, 1}};
  EXPECT_THAT(ThinnedFront(costs, 3), ElementsAre(0, 2, 3));
  EXPECT_THAT(ThinnedFront(costs, 2), ElementsAre(0, 3));
  costs.insert(costs.end(), {{4, 6}, {3, 5}});
  EXPECT_EQ(LeastNeeded(costs), 4);
}

}  // namespace
}  // namespace tunefleet::server
