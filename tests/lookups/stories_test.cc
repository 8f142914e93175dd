// What lookups give after jobs, edits, failures and revokes, one story at a time.

#include <future>
#include <set>

#include "server/scheduler/search/neighbour_report.h"
#include "tests/lookups/fixture.h"

namespace tunefleet::server {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class StoryTest : public LookupsFixture {
 protected:
  bool IsRight(const Values& config, std::int64_t n, const std::string& /*toolkit*/) override {
    const auto x = std::get<std::int64_t>(config.at("x"));
    return !broken.contains(x) && (!skips_tail || n % x == 0);
  }

  void Change(const auto& change) {
    const std::scoped_lock lock(mutex);
    change();
  }

  v1::Result ResultOf(const Spec& spec) { return Submitted(spec).searches(0).results().at(0); }

  // 0 for nothing.
  std::int64_t X(const v1::GetBestConfigRequest& request) {
    const auto response = Ask(request);
    return response ? response->config().at("x").int_value() : 0;
  }

  v1::Best BestOf(const v1::GetBestConfigRequest& request) { return Ask(request).value().best(); }

  std::set<std::int64_t> broken;
  bool skips_tail = false;
  Spec alice;
  Spec bob = {.owner = "bob", .name = "mine"};
  std::unique_ptr<ScriptedAgent> agent = StartAgent("gcc 1");
};

TEST_F(StoryTest, AWinnerThatFailsANeighbourServesOnlyItsOwnKeyUntilItHasAConstraint) {
  Change([&] { skips_tail = true; });
  EXPECT_THAT(ResultOf(alice).exact_only(),
              ::testing::AllOf(HasSubstr("wrong_result for n=63"), HasSubstr("`n % x == 0`")));
  EXPECT_EQ(X(ByHash(alice, 64)), 8);
  EXPECT_EQ(X(ByHash(alice, 128)), 0);
  EXPECT_THAT(refusal, HasSubstr("serves only where it was tuned"));
  EXPECT_EQ(X(ByHash({.toolkit = "gcc 2"}, 64)), 0);

  // A final without neighbours, or without a check, does not clear it.
  Change([&] { checks_neighbours = false; });
  Submitted({.remeasure = true});
  Submitted({.verify = "false"});
  EXPECT_EQ(X(ByHash(alice, 128)), 0);

  EXPECT_EQ(ResultOf({.divides = true}).exact_only(), "");
  EXPECT_EQ(X(ByHash(alice, 128)), 8);
  EXPECT_EQ(X(ByHash(alice, 129)), 0);
}

TEST_F(StoryTest, ABetterCheckWithdrawsWhatAWeakerOneLetThroughAtOtherSizes) {
  Submitted({.n = {32}, .verify = "false"});
  Submitted({.n = {64, 128}, .verify = "{}"});
  Submitted({.n = {256}, .verify = "{}"});
  Change([&] { broken = {8}; });
  Submitted({.n = {128}});
  for (const int n : {32, 64, 128}) EXPECT_EQ(X(ByHash(alice, n)), 2) << n;
  EXPECT_EQ(X(ByHash(alice, 256)), 8);  // Nothing speaks against that job's check.
}

TEST_F(StoryTest, ABestDoesNotServeSizesThatAreNearerToOneOnWhichItsConfigFailed) {
  Submitted({.n = {64}});
  Change([&] { broken = {1, 2, 8}; });
  Submitted({.n = {4096}});
  EXPECT_EQ(X(ByHash(alice, 128)), 8);
  EXPECT_EQ(X(ByHash(alice, 4104)), 0);
  EXPECT_THAT(refusal, HasSubstr("failed for n=4096, which is nearer"));
}

TEST_F(StoryTest, AStoredBestGainsItsNeighbourChecks) {
  Change([&] {
    skips_tail = true;
    checks_neighbours = false;
  });
  Submitted(alice);
  EXPECT_EQ(X(ByHash(alice, 67)), 8);
  Change([&] { checks_neighbours = true; });
  Submitted({.remeasure = true});
  EXPECT_EQ(X(ByHash(alice, 67)), 0);
}

TEST_F(StoryTest, ABestWithoutChecksDoesNotTravelOnceItsConfigHasFailedOneElsewhere) {
  Change([&] { skips_tail = true; });
  Submitted({.n = {256}, .verify = "false"});
  EXPECT_EQ(X(ByHash(alice, 259)), 8);
  Submitted(alice);
  EXPECT_EQ(X(ByHash(alice, 259)), 0);
  Submitted({.divides = true, .n = {16}});
  EXPECT_EQ(BestOf(ByHash(alice, 264)).workload().at("n").int_value(), 256);
}

TEST_F(StoryTest, ABestIsWithdrawnIfItsWorkloadIsANeighbourOnWhichItFails) {
  Change([&] { skips_tail = true; });
  Submitted({.n = {63}, .verify = "false"});
  EXPECT_EQ(X(ByHash(alice, 63)), 8);
  Submitted(alice);
  EXPECT_EQ(X(ByHash(alice, 63)), 0);
}

TEST_F(StoryTest, AJobThatNeverHadABestGivesNoRights) {
  Change([&] { broken = {1, 2, 8}; });
  bob.name = alice.name;
  Submitted(bob);
  Change([&] { broken = {}; });
  const std::int64_t job = Submitted({.divides = true, .remeasure = true}).id();
  Submitted(bob);
  EXPECT_EQ(BestOf(ByName(alice, 64)).job_id(), job);
  EXPECT_EQ(X(ByHash(alice, 67)), 0);

  Change([&] { broken = {1, 2, 8}; });
  Submitted({.size = "n - 1"});
  EXPECT_EQ(X(ByHash(alice, 64)), 8);
}

TEST_F(StoryTest, ALaterOwnerGainsNothingByPinningTheDefaultOrByNotVerifying) {
  Submitted(alice);
  Submitted({.owner = "bob", .x = {1}, .size = "2 * n"});
  v1::GetBestConfigRequest request = ByName(alice, 64);
  (*request.mutable_default_config())["x"].set_int_value(1);
  EXPECT_EQ(X(request), 8);

  Submitted({.owner = "carol", .name = "quick", .n = {128}, .verify = "false"});
  for (const auto by : {ByHash, ByName, ByFile}) {
    EXPECT_EQ(Ask(by(alice, 128)).value().match(), v1::MATCH_NEAREST_WORKLOAD);
  }
}

TEST_F(StoryTest, APassInAnotherProblemClearsNoEvidence) {
  Submitted(alice);
  Change([&] { broken = {1, 2, 8}; });
  Submitted({.n = {128}});
  Change([&] { broken = {}; });
  Submitted({.name = "long", .n = {128}, .size = "2 * n"});
  EXPECT_EQ(X(ByFile(alice, 128)), 0);
}

TEST_F(StoryTest, AWinnerWhoseCheckCouldNotFailIsNotCalledVerified) {
  Change([&] { unverified = "y is as it was"; });
  const v1::Result result = ResultOf(alice);
  EXPECT_EQ(result.verified(), v1::VERIFICATION_NONE);
  EXPECT_EQ(result.measurement().unverified(), "y is as it was");
  EXPECT_EQ(BestOf(ByHash(alice, 64)).verified(), v1::VERIFICATION_NONE);
  Change([&] { unverified = ""; });
  Submitted({.remeasure = true});
  EXPECT_EQ(BestOf(ByHash(alice, 64)).verified(), v1::VERIFICATION_REFERENCE);
}

TEST_F(StoryTest, ABestFromBeforeChecksHadToBeAbleToFailLosesItsClaim) {
  Submitted(alice);
  v1::Best old = BestOf(ByHash(alice, 64));
  Change([&] { unverified = "y is as it was"; });
  Submitted({.remeasure = true});
  EXPECT_EQ(BestOf(ByHash(alice, 64)).verified(), v1::VERIFICATION_REFERENCE);
  old.clear_passed_neighbours();
  database->Transact([&](Transaction& tx) {
    PublishBest(tx, 1, old.revision(), old, v1::BEST_CHANGE_CONFIRMED, "");
  });
  Submitted({.remeasure = true});
  EXPECT_EQ(BestOf(ByHash(alice, 64)).verified(), v1::VERIFICATION_NONE);
}

TEST_F(StoryTest, ABestThatACancelledJobFoundWrongIsWithdrawn) {
  Submitted(alice);
  agent.reset();
  std::promise<void> cancelled;
  const ScriptedAgent held(*server, "card",
                           [until = cancelled.get_future().share()](const Question& q) {
                             if (q.in_final) until.wait();
                             return q.x == 8 ? kWrong : 1;
                           });
  const std::int64_t id = Start({.remeasure = true});
  Await(id, [](const v1::JobStatus& job) { return job.trials().failed() > 0; });
  database->Transact([&](Transaction& tx) { StopJob(tx, id, v1::JOB_STATE_CANCELLED, ""); });
  cancelled.set_value();
  lookups.CatchUp();
  EXPECT_EQ(X(ByHash(alice, 64)), 0);
}

TEST_F(StoryTest, ABestThatALaterJobFindsWrongIsWithdrawnEvenIfThatJobFails) {
  Submitted(alice);
  Change([&] { broken = {1, 2, 8}; });
  const v1::JobStatus job = Submitted({.remeasure = true});
  EXPECT_EQ(job.state(), v1::JOB_STATE_FAILED);
  EXPECT_THAT(job.notes(), Contains(HasSubstr("is withdrawn, since it ended as wrong_result")));
  EXPECT_EQ(X(ByHash(alice, 64)), 0);

  // A job without a check does not bring it back, but one that passes it does.
  EXPECT_THAT(ResultOf({.verify = "false"}).note(), HasSubstr("found the winner wrong"));
  EXPECT_EQ(X(ByHash(alice, 64)), 0);
  Change([&] { broken = {}; });
  Submitted({.remeasure = true});
  EXPECT_EQ(X(ByHash(alice, 64)), 8);
}

TEST_F(StoryTest, AnothersJobConvictsABestOnlyByTheOwnersOwnCheck) {
  Submitted(alice);
  Change([&] { broken = {8}; });
  Spec stricter = bob;
  stricter.verify = R"({rtol: 0, reference: {source: "void r() {}", language: c, entry: r}})";
  EXPECT_FALSE(ResultOf(stricter).served());
  EXPECT_EQ(X(ByHash(alice, 64)), 8);
  bob.remeasure = true;
  Submitted(bob);
  EXPECT_EQ(X(ByHash(alice, 64)), 2);
}

TEST_F(StoryTest, NobodyTakesOverAnothersBest) {
  alice.divides = true;
  const std::int64_t job = Submitted(alice).id();
  for (const char* name : {"mine", "scale"}) {
    bob.name = name;
    bob.x = {1, 2, 8};
    EXPECT_THAT(ResultOf(bob).note(), HasSubstr("under the rules of alice"));
    bob.x = {1, 2};
    EXPECT_FALSE(ResultOf(bob).served());
    bob.x = {1, 16};
    EXPECT_FALSE(ResultOf(bob).served());
    EXPECT_EQ(X(ByFile(bob, 64)), 16);
    for (const auto by : {ByHash, ByName, ByFile}) {
      EXPECT_EQ(BestOf(by(alice, 64)).job_id(), job);
      EXPECT_EQ(X(by(alice, 67)), 0);
    }
  }
}

TEST_F(StoryTest, AnothersFasterConfigIsServedUnderTheOwnersRules) {
  alice.divides = true;
  Change([&] { broken = {8}; });
  Submitted(alice);
  Change([&] { broken = {}; });
  Spec unchecked = bob;
  unchecked.verify = "false";
  Submitted(unchecked);
  EXPECT_EQ(X(ByHash(alice, 64)), 2);

  alice.n = bob.n = {128};
  alice.x = {1, 2, 8};
  v1::SubmitJobRequest brief;
  *brief.mutable_job() = alice.Job();
  brief.mutable_job()->mutable_search()->set_strategy("brute_force");
  brief.mutable_job()->mutable_search()->set_max_trials(2);
  brief.set_submitter("alice@another-host");
  EXPECT_EQ(WinnerOf(Await(SubmitJob(*database, server->server_id(), brief).id())), 2);
  EXPECT_EQ(ResultOf(bob).replaced().config().at("x").int_value(), 2);
  EXPECT_EQ(X(ByHash(alice, 128)), 8);
  EXPECT_EQ(X(ByHash(alice, 132)), 2);  // From n=64: the constraint holds for bob's best too.
  Revoke(BestOf(ByHash(alice, 128)), "alice");
  EXPECT_EQ(X(ByHash(alice, 128)), 2);
}

TEST_F(StoryTest, ARevokeIsLiftedOnlyOnPurposeAndByItsRevokerOrAnAdmin) {
  Submitted(alice);
  Submitted(bob);
  const v1::Best best = BestOf(ByHash(alice, 64));
  EXPECT_THAT([&] { Revoke(best, "bob"); }, ThrowsMessage<Error>(HasSubstr("submitter \"alice\"")));
  Revoke(BestOf(ByFile(bob, 64)), "bob");
  EXPECT_EQ(X(ByHash(alice, 64)), 8);

  Revoke(best, "admin");
  alice.remeasure = bob.remeasure = true;
  for (const Spec& spec : {alice, bob, Spec{.owner = "carol", .size = "2 * n"}}) {
    EXPECT_EQ(WinnerOf(Submitted(spec)), 2);
    EXPECT_THAT([&] { Revoke(best, spec.owner, /*undo=*/true); },
                ThrowsMessage<Error>(HasSubstr("its revoker \"admin\" or an admin")));
  }
  EXPECT_EQ(Revoke(best, "admin", /*undo=*/true).change(), v1::BEST_CHANGE_LIFTED);
  EXPECT_EQ(WinnerOf(Submitted(alice)), 8);
  EXPECT_EQ(WinnerOf(Submitted(bob)), 2);  // His own revoke stands.
}

TEST_F(StoryTest, TheNewestRulesHoldFromItsSubmissionAndOnEveryWorkload) {
  Submitted({.n = {64, 256}});
  agent.reset();
  const std::int64_t id = Start({.x = {1, 2}});
  lookups.CatchUp();
  EXPECT_EQ(X(ByHash(alice, 256)), 0);
  agent = StartAgent("gcc 1");
  const v1::JobStatus job = Await(id);
  EXPECT_EQ(job.searches(0).results(0).replaced().config().at("x").int_value(), 8);
  EXPECT_THAT(job.notes(), Contains(HasSubstr("x=8 for n=256")));
  lookups.CatchUp();
  EXPECT_EQ(X(ByHash(alice, 256)), 2);
}

TEST_F(StoryTest, TheNewestProblemOfANameAnswersAndTheOlderKeepsItsBest) {
  const Spec wide = {.type = "double", .x = {1, 2}};
  Submitted(alice);
  const v1::JobStatus job = Submitted(wide);
  EXPECT_THAT(job.notes(), Contains(HasSubstr("single-valued parameters")));
  EXPECT_TRUE(job.searches(0).results(0).has_replaced());
  EXPECT_EQ(X(ByHash(alice, 64)), 2);
  EXPECT_EQ(X(ByName(alice, 64)), 2);
  EXPECT_EQ(X(ByFile(alice, 64)), 8);
  v1::GetBestConfigRequest request = ByHash(alice, 64);
  (*request.mutable_default_config())["T"].set_string_value("float");
  EXPECT_EQ(X(request), 8);
  (*request.mutable_default_config())["T"].set_string_value("half");
  EXPECT_EQ(X(request), 0);
  EXPECT_THAT(refusal, HasSubstr("tuned for T=double, and the default config has T=half"));

  EXPECT_THAT(ResultOf({.name = "long", .size = "2 * n"}).note(), HasSubstr("several problems"));
  EXPECT_EQ(X(ByHash(alice, 64)), 0);
  EXPECT_EQ(X(ByName(alice, 64)), 2);
}

TEST_F(StoryTest, JobsThatAreEachWrittenForOneSizeAnswerTogether) {
  Submitted({.x = {1, 2, 8}, .divides = true, .n = {6}, .size = "36"});
  EXPECT_THAT(Submitted({.divides = true, .n = {8}, .size = "64"}).notes(), ElementsAre());
  EXPECT_EQ(Ask(ByName(alice, 6)).value().match(), v1::MATCH_EXACT);
  EXPECT_EQ(Ask(ByHash(alice, 8)).value().match(), v1::MATCH_EXACT);
}

TEST(SuggestConstraintsTest, NamesTheConstraintsThatAllContendersBearOut) {
  const Values workload = {{"m", 64}, {"n", 64}};
  const auto measured = [&](std::int64_t block, std::int64_t rows, std::int64_t width) {
    MeasuredConfig made = {.config = {{"block", block}, {"rows", rows}, {"width", width}},
                           .measurements = {Parse<v1::Measurement>("status: TRIAL_STATUS_OK")}};
    for (const auto& [m, n] : {std::pair(65, 64), {64, 65}, {68, 64}, {64, 68}, {64, 80}}) {
      v1::NeighbourCheck& check = *made.measurements[0].add_neighbours();
      *check.mutable_workload() = ToProto(Values{{"m", m}, {"n", n}});
      const bool is_right = m % rows == 0 && n % (block * width) == 0;
      check.set_status(is_right ? v1::TRIAL_STATUS_OK : v1::TRIAL_STATUS_CRASHED);
    }
    return made;
  };
  const std::vector<MeasuredConfig> measured_configs = {measured(8, 2, 4), measured(4, 1, 2),
                                                        measured(1, 8, 1)};
  EXPECT_THAT(SuggestConstraints({workload}, measured_configs, measured_configs[0]),
              ElementsAre("`n % (block * width) == 0`", "`m % rows == 0`"));
}

}  // namespace
}  // namespace tunefleet::server
