// What is left of a job that was deleted, and what is served then.

#include "server/store/deletion.h"

#include <gmock/gmock.h>

#include "server/store/revokes.h"
#include "server/store/series.h"
#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {
namespace {

class DeletionTest : public SchedulerTest {
 protected:
  v1::DeleteJobResponse Delete(std::int64_t id, bool withdraw_bests = true) {
    v1::DeleteJobRequest request;
    request.set_id(id);
    request.set_withdraw_bests(withdraw_bests);
    return database->Transact([&](Transaction& tx) { return DeleteJob(tx, request); });
  }

  std::string RefusalToDelete(std::int64_t id) {
    try {
      Delete(id, /*withdraw_bests=*/false);
    } catch (const Error& error) {
      return error.what();
    }
    return "deleted";
  }

  std::int64_t ServedX(const v1::JobStatus& job) {
    const std::optional<v1::Best> best = Served(job);
    return best ? best->config().at("x").int_value() : -1;
  }

  std::int64_t Count(const std::string& rows) {
    return database->Transact([&](Transaction& tx) {
      return tx.Query("SELECT count(*) FROM " + rows).at(0).Int("count");
    });
  }

  std::atomic<std::int64_t> wrong_x = -1;
  Script script = [this](const Question& q) { return q.x == wrong_x ? kWrong : Valley(q); };
};

TEST_F(DeletionTest, AWinnerGoesOnlyWhenAskedAndTheBeatenBestComesBack) {
  const ScriptedAgent agent(*server, "card", script);
  const v1::JobStatus first = Tune(JobOfSize(4));
  const v1::JobStatus second = Tune(JobOfSize(6));
  EXPECT_THAT(RefusalToDelete(second.id()),
              testing::HasSubstr("x=5 on model with gcc 1 gives way to x=3 from job 1"));
  EXPECT_EQ(ServedX(second), 5);

  const v1::DeleteJobResponse deleted = Delete(second.id());
  EXPECT_EQ(deleted.trials(), 2);
  EXPECT_THAT(deleted.changes(), testing::Contains(testing::HasSubstr("constraints of job 1")));
  EXPECT_EQ(ServedX(first), 3);
  EXPECT_EQ(Count("series WHERE job_id = 1"), 1);
  EXPECT_EQ(RefusalToDelete(second.id()), "there is no job 2");
  EXPECT_EQ(MeasuredAndReused(Tune(JobOfSize(6))), std::pair(2L, 4L));
}

TEST_F(DeletionTest, TheFirstBestComesBackInWhicheverOrderTheLaterOnesGo) {
  const ScriptedAgent agent(*server, "card", script);
  const v1::JobStatus first = Tune(JobOfSize(4));
  for (const bool newest_first : {true, false}) {
    const std::int64_t second = Tune(JobOfSize(6)).id();
    const std::int64_t third = Tune(JobOfSize(8)).id();
    EXPECT_EQ(ServedX(first), 7);
    Delete(newest_first ? third : second);
    EXPECT_EQ(ServedX(first), newest_first ? 5 : 7);
    Delete(newest_first ? second : third);
    EXPECT_EQ(ServedX(first), 3);
  }
}

TEST_F(DeletionTest, AJobForAMissSetsNoRulesOnceItsParentIsGone) {
  const ScriptedAgent agent(*server, "card", script);
  Tune(JobOfSize(4));
  const std::int64_t parent = Tune(JobOfSize(6)).id();
  const std::int64_t child = Tune(JobOfSize(6)).id();
  const std::int64_t last = Tune(JobOfSize(6)).id();
  database->Transact([&](Transaction& tx) {
    tx.Query("UPDATE jobs SET parent_id = $1 WHERE id = $2", {parent, child});
  });
  Delete(parent);
  Delete(last);
  EXPECT_EQ(Count("series WHERE job_id = 1"), 1);
}

TEST_F(DeletionTest, AJobThatReusedItAllStaysWholeAndNoLaterOneReusesAny) {
  const ScriptedAgent agent(*server, "card", script);
  const v1::JobStatus first = Tune(JobOfSize(4));
  const std::vector<std::int64_t> heirs = {Tune(JobOfSize(4)).id(), Tune(JobOfSize(4)).id()};
  const auto all_of = [&](std::int64_t id) {
    v1::ListFinalsRequest request;
    request.set_job_id(id);
    const v1::ListFinalsResponse finals = ListJobFinals(*database, request);
    EXPECT_EQ(finals.finals_size(), 1);
    const v1::Final& held = finals.finals().at(0);
    return std::tuple(Tried(id), held.reused(), held.contenders_size(), held.finish_time().nanos());
  };
  const auto before = all_of(heirs[0]);

  EXPECT_EQ(Delete(first.id()).trials(), 0);
  EXPECT_EQ(ServedX(first), -1);
  for (const std::int64_t id : heirs) EXPECT_EQ(all_of(id), before);
  const v1::JobStatus later = Tune(JobOfSize(4));
  EXPECT_EQ(MeasuredAndReused(later), std::pair(4L, 0L));
  EXPECT_EQ(ServedX(later), 3);

  EXPECT_EQ(RefusalToDelete(heirs[0]), "deleted");
  EXPECT_EQ(all_of(heirs[1]), before);
  EXPECT_EQ(Delete(heirs[1], /*withdraw_bests=*/false).trials(), 4);
  EXPECT_EQ(Count("trials"), 4);
}

TEST_F(DeletionTest, NoRevokeBringsItsBestBack) {
  const ScriptedAgent agent(*server, "card", script);
  const v1::JobStatus first = Tune(JobOfSize(4));
  const v1::JobStatus second = Tune(JobOfSize(6));
  EXPECT_EQ(RefusalToDelete(first.id()), "deleted");
  EXPECT_EQ(ServedX(second), 5);
  auto request = Parse<v1::RevokeBestRequest>("key { device: 'model' toolkit: 'gcc 1' }");
  request.mutable_key()->set_kernel_hash(first.kernel_hash());
  EXPECT_FALSE(
      database->Transact([&](Transaction& tx) { return RevokeBest(tx, request, {}); }).has_best());
  EXPECT_EQ(RefusalToDelete(second.id()), "deleted");
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(6))), 4);  // The revoke is still in force.
}

TEST_F(DeletionTest, NewRulesAndANewProblemCountAsChanges) {
  const ScriptedAgent agent(*server, "card", script);
  Tune(JobOfSize(4));
  const v1::JobStatus stricter = Tune(JobOfSize(4, "constraints: 'x != 1'"));
  EXPECT_THAT(RefusalToDelete(stricter.id()), testing::HasSubstr("constraints of job 1"));
  const v1::JobStatus other =
      Tune(JobOfSize(4, "arguments { name: 'n' type: 'int32' value: '1' }"));
  EXPECT_THAT(
      Delete(other.id()).changes(),
      testing::ElementsAre(testing::EndsWith("is withdrawn"), "lookups of \"k\" go back to job 2"));
  const std::vector<v1::Series> left =
      database->Transact([&](Transaction& tx) { return ReadSeries(tx, other.kernel_hash()); });
  EXPECT_EQ(std::ranges::count_if(left, &v1::Series::has_published), 1);
}

TEST_F(DeletionTest, WhatItFoundWrongStaysKnownUntilItPasses) {
  const ScriptedAgent agent(*server, "card", script);
  wrong_x = 3;
  Delete(Tune(JobOfSize(4)).id());
  EXPECT_EQ(Count("faults"), 1);
  wrong_x = -1;
  EXPECT_EQ(ServedX(Tune(JobOfSize(4))), 3);
  EXPECT_EQ(Count("faults"), 0);
}

TEST_F(DeletionTest, AJobHasToEndFirstAndFinishEndsOneWithoutATarget) {
  const std::int64_t id = Submit(JobOfSize(4));
  EXPECT_EQ(RefusalToDelete(id), "job 1 has not ended; cancel it first");
  database->Transact([&](Transaction& tx) { RequestFinish(tx, id); });
  EXPECT_EQ(Await(id).state(), v1::JOB_STATE_CANCELLED);
  EXPECT_EQ(RefusalToDelete(id), "deleted");
}

TEST_F(DeletionTest, FinishGivesUpTheTargetsThatAreAwaited) {
  const ScriptedAgent agent(*server, "card", script, 1, 2, {.most_finals = 0});
  const std::int64_t id = Submit(JobOfSize(4, "targets: 'model' targets: 'absent'"));
  const JobTerms terms = database->Transact([&](Transaction& tx) {
    RequestFinish(tx, id);
    return ReadJobTerms(tx, id);
  });
  EXPECT_TRUE(terms.finishing);
  EXPECT_THAT(terms.awaited_targets, testing::IsEmpty());
}

}  // namespace
}  // namespace tunefleet::server
