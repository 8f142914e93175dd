// Several versions of a kernel: edits that change no code, and what a job's name means.

#include <set>

#include "core/lookup/bests_json.h"
#include "server/store/deletion.h"
#include "tests/lookups/fixture.h"

namespace tunefleet::server {
namespace {

class VersionsTest : public LookupsFixture {
 protected:
  bool IsRight(const Values& config, std::int64_t n, const std::string& /*toolkit*/) override {
    return !wrong.contains({std::get<std::int64_t>(config.at("x")), n});
  }

  void SetWrong(std::set<std::pair<std::int64_t, std::int64_t>> configs_and_sizes) {
    const std::scoped_lock lock(mutex);
    wrong = std::move(configs_and_sizes);
  }

  // 0 for nothing.
  std::int64_t X(const v1::GetBestConfigRequest& request) {
    const auto response = Ask(request);
    return response ? response->config().at("x").int_value() : 0;
  }

  v1::ListBestRevisionsResponse History(const std::string& name) {
    v1::ListBestRevisionsRequest request;
    request.set_job_name(name);
    return database->Transact([&](Transaction& tx) { return ListBestRevisions(tx, request); });
  }

  // Returns the changes.
  std::vector<std::string> Delete(std::int64_t id) {
    v1::DeleteJobRequest request;
    request.set_id(id);
    request.set_withdraw_bests(true);
    const auto deleted =
        database->Transact([&](Transaction& tx) { return DeleteJob(tx, request); });
    lookups.CatchUp();
    return {deleted.changes().begin(), deleted.changes().end()};
  }

  // Of a lookup by the name, as the server, its lists, its history and an export all have it.
  void ExpectNameMeans(const Spec& spec, std::int64_t x) {
    const std::string hash = ByHash(spec, 64).kernel_hash();
    EXPECT_EQ(X(ByName(spec, 64)), x) << refusal;
    v1::ListBestsRequest request;
    request.set_include_rules(true);
    const v1::ListBestsResponse all = lookups.List(request);
    BestIndex exported;
    exported.PutAll(BestsFromJson(BestsToJson(
        {{all.bests().begin(), all.bests().end()}, {all.rules().begin(), all.rules().end()}})));
    const Lookup offline = exported.Find(ByName(spec, 64));
    EXPECT_EQ(offline.key.kernel_hash, hash);
    EXPECT_EQ(offline.response ? offline.response->config().at("x").int_value() : 0, x);
    request.set_job_name(spec.name);
    const v1::ListBestsResponse named = lookups.List(request);
    EXPECT_EQ(named.bests_size(), x == 0 ? 0 : 1);
    for (const v1::Best& best : named.bests()) EXPECT_EQ(best.kernel_hash(), hash);
    const v1::ListBestRevisionsResponse history = History(spec.name);
    EXPECT_GT(history.entries_size(), 0);
    EXPECT_EQ(history.name_owner(), spec.owner);
    for (const auto& entry : history.entries()) EXPECT_EQ(entry.key().kernel_hash(), hash);
  }

  std::set<std::pair<std::int64_t, std::int64_t>> wrong;
  const std::string commented = "/* New. */ void  k( ) { }";
  const std::string changed = "void k() { int a; }";
  std::unique_ptr<ScriptedAgent> agent = StartAgent("gcc 1");
};

TEST_F(VersionsTest, AnEditThatChangesNoCodeCostsOneFinal) {
  SetWrong({{2, 64}});
  const v1::JobStatus first = Submitted({});
  // The reference is often in the kernel's file.
  const Spec edited = {.verify = R"({reference: {source: "void r() {} // New.", language: c,
                                                 entry: r}})",
                       .source = commented};
  const v1::JobStatus second = Submitted(edited);
  EXPECT_NE(second.kernel_hash(), first.kernel_hash());
  EXPECT_EQ(MeasuredAndReused(second), std::pair(0L, 3L));
  EXPECT_EQ(Tried(second.id(), /*failed_only=*/true), std::multiset<std::int64_t>{2});
  EXPECT_EQ(agent->finals(), 2);
  EXPECT_THAT(second.notes(), ::testing::Contains(::testing::HasSubstr("job 1 only in comments")));
  EXPECT_EQ(Ask(ByHash(edited, 64)).value().best().job_id(), second.id());
  EXPECT_EQ(Ask(ByHash({}, 64)).value().best().job_id(), first.id());

  EXPECT_EQ(MeasuredAndReused(Submitted({.source = changed})), std::pair(3L, 0L));
  EXPECT_EQ(MeasuredAndReused(Submitted({.remeasure = true, .source = "void k() {} // Again."})),
            std::pair(3L, 0L));
}

TEST_F(VersionsTest, AnAdaptiveSearchOfAnEditedKernelMeasuresNothingNew) {
  agent.reset();
  const ScriptedAgent with_header(*server, "card", Valley, 1, 2, {.header = "1"});
  v1::Job job = JobOfSize(200, "search { max_trials: 20 }");
  const std::int64_t winner = WinnerOf(Tune(job));
  job.mutable_kernel()->mutable_files(0)->mutable_content()->insert(0, "// New.\n");
  const v1::JobStatus second = Tune(job);
  EXPECT_EQ(MeasuredAndReused(second), std::pair(0L, 20L));
  EXPECT_EQ(WinnerOf(second), winner);
  EXPECT_EQ(with_header.finals(), 2);
}

TEST_F(VersionsTest, ACommentShedsNoRevoke) {
  Submitted({.n = {64, 128}});
  const v1::Best revoked = Ask(ByHash({}, 64)).value().best();
  Revoke(revoked, "alice");
  Spec edited = {.n = {128}, .source = commented};
  Submitted(edited);
  EXPECT_EQ(X(ByHash(edited, 256)), 8);
  EXPECT_EQ(X(ByHash(edited, 64)), 0);
  edited.n = {64};
  EXPECT_EQ(WinnerOf(Submitted(edited)), 2);
  EXPECT_TRUE(History("scale").entries(0).revision().in_force());

  Revoke(revoked, "alice", /*undo=*/true);
  EXPECT_EQ(WinnerOf(Submitted(edited)), 8);
}

TEST_F(VersionsTest, ARevokeReachesEveryVersionOfTheCodeThatItsRevokerOwns) {
  const Spec alices = {.source = commented};
  const Spec bobs = {.owner = "bob", .source = "void k() {} // Mine."};
  for (const Spec& spec : {Spec(), alices, bobs, Spec{.source = changed}}) Submitted(spec);
  Revoke(Ask(ByHash(bobs, 64)).value().best(), "bob");
  EXPECT_EQ(X(ByHash(bobs, 64)), 0);
  EXPECT_EQ(X(ByHash({}, 64)), 8);
  Revoke(Ask(ByHash(alices, 64)).value().best(), "alice");
  EXPECT_EQ(X(ByHash({}, 64)), 0);
  EXPECT_EQ(X(ByHash({.source = changed}, 64)), 8);
}

TEST_F(VersionsTest, ACommentShedsNoFailure) {
  SetWrong({{8, 100}});
  Submitted({.n = {100}});
  const Spec edited = {.source = commented};
  Submitted(edited);
  EXPECT_EQ(X(ByHash(edited, 32)), 8);
  EXPECT_EQ(X(ByHash(edited, 100)), 0);
  const Spec unchecked = {.n = {100}, .verify = "false", .source = commented};
  EXPECT_FALSE(Submitted(unchecked).searches(0).results(0).served());

  // What the older version finds later counts too.
  SetWrong({{8, 64}});
  Submitted({.remeasure = true});
  EXPECT_EQ(X(ByHash(edited, 64)), 0);
}

TEST_F(VersionsTest, ANameMeansItsFirstOwnersNewestVersionThatHasHadABest) {
  const Spec first = {.x = {1, 2}};
  const Spec second = {.x = {1, 4}, .source = changed};
  Submitted(first);
  Submitted({.owner = "bob", .source = "void k() { int b; }"});
  ExpectNameMeans(first, 2);

  // Neither one that waits nor one that has failed takes it.
  Start({.toolkit = "gcc 2", .source = "void k() { int c; }"});
  SetWrong({{1, 64}});
  EXPECT_EQ(Submitted({.x = {1}, .source = "void k() { int d; }"}).state(), v1::JOB_STATE_FAILED);
  SetWrong({});
  ExpectNameMeans(first, 2);

  Submitted(second);
  ExpectNameMeans(second, 4);
  Submitted(first);
  ExpectNameMeans(first, 2);
  Revoke(Ask(ByName(first, 64)).value().best(), "alice");
  ExpectNameMeans(first, 0);
}

TEST_F(VersionsTest, ANameGoesWithTheFirstBestAndNotWithTheFirstJob) {
  Start({.owner = "bob", .toolkit = "gcc 2", .source = changed});
  const Spec alices = {.x = {1, 2}};
  Submitted(alices);
  EXPECT_EQ(WinnerOf(Submitted({.owner = "bob", .source = changed})), 8);
  ExpectNameMeans(alices, 2);
}

TEST_F(VersionsTest, ADeletionSaysThatANameGoesToAnotherSubmitter) {
  const std::int64_t id = Submitted({}).id();
  const Spec bobs = {.owner = "bob", .x = {1, 2}, .source = changed};
  const std::string hash = Submitted(bobs).kernel_hash();
  Revoke(Ask(ByName({}, 64)).value().best(), "alice");
  EXPECT_THAT(Delete(id), ::testing::ElementsAre("the name \"scale\" goes to the kernel " + hash +
                                                 " of the submitter \"bob\""));
  ExpectNameMeans(bobs, 2);
}

TEST_F(VersionsTest, ADeletionSaysThatAKernelGetsAnotherFirstOwner) {
  const v1::JobStatus alices = Submitted({.x = {1, 2}});
  const v1::Best best = Ask(ByName({}, 64)).value().best();
  Submitted({.owner = "bob", .name = "other"});
  Revoke(best, "alice");
  EXPECT_THAT(Delete(alices.id()),
              ::testing::ElementsAre("\"bob\" becomes the first owner of the kernel " +
                                     alices.kernel_hash()));
}

TEST_F(VersionsTest, ADeletedVersionNeedsANewBestToTakeItsNameBack) {
  const Spec first = {.x = {1, 2}};
  const std::string hash = Submitted(first).kernel_hash();
  EXPECT_THAT(Delete(Submitted({.source = changed}).id()),
              ::testing::Contains("the name \"scale\" goes to the kernel " + hash));
  Start({.toolkit = "gcc 2", .source = changed});
  lookups.CatchUp();
  ExpectNameMeans(first, 2);
  Submitted({.source = changed});
  ExpectNameMeans({.source = changed}, 8);
}

TEST_F(VersionsTest, TrialsStayWhileAJobWithTheSameCodeMayReuseThem) {
  const std::int64_t id = Submitted({}).id();
  Start({.name = "other", .toolkit = "gcc 2", .source = commented});
  Delete(id);
  EXPECT_EQ(database->Transact([](Transaction& tx) {
    return tx.Query("SELECT count(*) FROM trials").at(0).Int("count");
  }),
            3);
}

TEST_F(VersionsTest, WhoeverTunesTheOwnersNextVersionFirstDoesNotSetItsRules) {
  Submitted({});
  Submitted({.owner = "bob", .source = changed});
  const Spec alices = {.x = {1, 2}, .source = changed};
  Submitted(alices);
  ExpectNameMeans(alices, 2);
}

TEST_F(VersionsTest, AFileIsNotAnsweredByALaterOwnersUnverifiedBest) {
  Submitted({});
  const Spec copy = {.owner = "bob", .n = {64, 128}, .verify = "false"};
  const std::int64_t bobs_job = Submitted(copy).id();
  EXPECT_NE(Ask(ByFile({}, 128)).value().best().job_id(), bobs_job);
  EXPECT_EQ(Ask(ByFile(copy, 128)).value().best().job_id(), bobs_job);
  Revoke(Ask(ByFile({}, 64)).value().best(), "alice");
  EXPECT_EQ(X(ByFile({}, 128)), 0);
}

}  // namespace
}  // namespace tunefleet::server
