#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <barrier>
#include <thread>

#include "core/wire/values.h"
#include "server/lookup/lookups.h"
#include "server/store/bests.h"
#include "server/store/blobs.h"
#include "server/store/leases.h"
#include "server/store/problems.h"
#include "server/store/trials.h"
#include "tests/server/test_database.h"

namespace tunefleet::server {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

v1::Target Card() {
  v1::Target target;
  target.set_device("card");
  target.set_toolkit("kit 1");
  return target;
}

class StoreTest : public ::testing::Test {
 protected:
  template <typename Work>
  std::invoke_result_t<Work, Transaction&> Do(const Work& work) {
    return database->Transact(work);
  }

  void Publish(std::int64_t expected_revision, std::int64_t x) {
    v1::Best best;
    best.set_kernel_hash("k1:a");
    best.set_profile("time_ms");
    *best.mutable_target() = Card();
    *best.mutable_config() = ToProto(Values{{"x", x}});
    Do([&](Transaction& tx) {
      PublishBest(tx, problem_id, expected_revision, best,
                  expected_revision == 0 ? v1::BEST_CHANGE_FIRST : v1::BEST_CHANGE_BETTER, "");
    });
  }

  void Queue(int count) {
    Do([&](Transaction& tx) { QueueWork(tx, std::vector<WorkItem>(count), target_id, {}, 0); });
  }

  std::vector<LeaseHolder> Claim(const AgentStream& agent, std::int64_t slots) {
    return Do([&](Transaction& tx) {
      std::vector<Grant> grants;
      const auto drawn = LockWaitingLeases(tx, target_id, {{.count = slots}});
      for (const auto& lease : drawn[0]) grants.push_back({lease.id, agent, 0});
      std::vector<LeaseHolder> holders;
      for (const auto& [id, lease] : GrantLeases(tx, grants)) {
        holders.push_back({id, lease.id().epoch(), agent.agent_id});
      }
      return holders;
    });
  }

  AgentStream Connect(const std::string& name, std::chrono::nanoseconds duration = 1h) {
    AgentStream agent{name, name + "/1"};
    Do([&](Transaction& tx) { AddAgent(tx, agent, "server", duration); });
    return agent;
  }

  std::unique_ptr<Database> database = NewDatabase();
  std::int64_t target_id = Do([](Transaction& tx) { return SaveTarget(tx, Card(), true); });
  std::int64_t problem_id =
      Do([this](Transaction& tx) { return SaveProblems(tx, "k1:a", target_id, {Values{}}).at(0); });
};

TEST_F(StoreTest, UsersTextStaysText) {
  const std::vector<std::string> texts = {
      "", "NULL", R"(a"b\c)", "{1,2}", "'); DROP TABLE jobs; --", " é\n\t", "$1"};
  const std::string bytes("\0\xff\\x41", 6);
  const Row row = Do([&](Transaction& tx) {
    return tx.Query("SELECT $1::text[] AS texts, $2::bytea AS bytes", {texts, Bytes{bytes}}).at(0);
  });
  EXPECT_EQ(row.Texts("texts"), texts);
  EXPECT_EQ(row.Binary("bytes"), bytes);
  EXPECT_THROW(Param(std::string("a\0b", 3)), Error);
}

TEST_F(StoreTest, PreparedStatementsOutliveAMigrationAndDoNotPileUp) {
  const auto read = [&](Transaction& tx) {
    return tx.Query("SELECT * FROM targets WHERE id = $1", {target_id}).at(0);
  };
  Do(read);
  Connection(database->url()).Execute("ALTER TABLE targets ADD later integer DEFAULT 5");
  EXPECT_EQ(Do(read).Int("later"), 5);
  const Row kept = Do([](Transaction& tx) {
    for (int n = 0; n < 1100; ++n) tx.Query("SELECT $1 + " + std::to_string(n), {1});
    return tx.Query("SELECT count(*) AS n FROM pg_prepared_statements").at(0);
  });
  EXPECT_LT(kept.Int("n"), 1000);
}

TEST_F(StoreTest, ANewProblemDoesNotReadTheTrialsOfOthers) {
  Do([&](Transaction& tx) {
    tx.Query(
        "INSERT INTO trials (problem_id, config, setup_key, baseline_key, status, message, time_ms,"
        " time_low_ms, time_high_ms, sample_count, dropped_samples, samples, metrics, compile_ms,"
        " baseline_ms, disagrees, blameless, output, host, device_uuid, driver)"
        " SELECT $1, '{}', '', '', 'ok', '', 1, 1, 1, 0, 0, '', '{}', 0, 0, false, false, '', '',"
        " '', 'd' FROM generate_series(1, 2000)",
        {problem_id});
  });
  database->RunAlone("ANALYZE trials");
  Do([&](Transaction& tx) {
    tx.Query("SET LOCAL plan_cache_mode = force_generic_plan");
    const auto rows_read = [&] {
      return tx
          .Query(
              "SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_xact_user_tables"
              " WHERE relname = 'trials'")
          .at(0)
          .Int("n");
    };
    const std::int64_t other = SaveProblems(tx, "k1:b", target_id, {Values{}}).at(0);
    const std::int64_t before = rows_read();
    EXPECT_THAT(ReadReusableTrials(tx, other, {"d"}, 1'000'000, 10), IsEmpty());
    EXPECT_THAT(ReadTellingTrials(tx, other, std::chrono::system_clock::now(), false), IsEmpty());
    EXPECT_THAT(ReadReusableTrials(tx, problem_id, {"d"}, 1'000'000, 10), SizeIs(10));
    EXPECT_LT(rows_read() - before, 100);
  });
}

TEST_F(StoreTest, NumbersKeepEveryDigit) {
  const std::int64_t big = (std::int64_t{1} << 53) + 1;
  const Row row = Do([&](Transaction& tx) {
    return tx.Query("SELECT $1::bigint AS big, $2::float8 AS sum", {big, 0.1 + 0.2}).at(0);
  });
  EXPECT_EQ(row.Int("big"), big);
  EXPECT_EQ(row.Double("sum"), 0.1 + 0.2);
}

TEST_F(StoreTest, AStaleConnectionIsReplacedUnnoticed) {
  Connection(database->url())
      .Execute(
          "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
          " WHERE datname = current_database() AND pid <> pg_backend_pid()");
  EXPECT_EQ(Do([&](Transaction& tx) { return ReadTarget(tx, target_id); }).device(), "card");
}

TEST_F(StoreTest, ABlobIsKeptWholeOrNotAtAll) {
  const std::string data(5 << 20, 'x');
  const std::string digest = Sha256Hex(data);
  const auto stored = [&] { return Do([&](Transaction& tx) { return FindBlobs(tx, {digest}); }); };
  {
    BlobWriter cut_short(*database, digest, std::ssize(data));
    cut_short.Append(data.substr(1));
    EXPECT_THROW(cut_short.Finish(), Error);
    BlobWriter forged(*database, digest, std::ssize(data));
    forged.Append(std::string(data.size(), 'y'));
    EXPECT_THROW(forged.Finish(), Error);
  }
  EXPECT_THAT(stored(), IsEmpty());
  EXPECT_THAT(Do([](Transaction& tx) { return tx.Query("SELECT FROM blob_chunks"); }), IsEmpty());

  BlobWriter first(*database, digest, std::ssize(data));
  BlobWriter second(*database, digest, std::ssize(data));
  for (BlobWriter* writer : {&first, &second}) writer->Append(data);
  for (BlobWriter* writer : {&first, &second}) writer->Finish();
  std::string read;
  ReadBlob(*database, digest, [&](const std::string& piece) { return !(read += piece).empty(); });
  EXPECT_TRUE(read == data);
}

TEST_F(StoreTest, AgentsThatClaimAtOnceNeverShareALease) {
  constexpr int kAgents = 6;
  Queue(120);
  std::vector<std::vector<std::int64_t>> claimed(kAgents);
  std::barrier start(kAgents);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kAgents);
    for (int n = 0; n < kAgents; ++n) {
      threads.emplace_back([&, n, agent = Connect(std::to_string(n))] {
        start.arrive_and_wait();
        for (auto some = Claim(agent, 3); !some.empty(); some = Claim(agent, 3)) {
          for (const LeaseHolder& holder : some) claimed[n].push_back(holder.id);
        }
      });
    }
  }
  std::multiset<std::int64_t> all;
  for (const auto& ids : claimed) all.insert(ids.begin(), ids.end());
  EXPECT_THAT(all, SizeIs(120));
  EXPECT_THAT(std::set(all.begin(), all.end()), SizeIs(120));
}

TEST_F(StoreTest, OnlyTheLatestHolderCanReport) {
  Queue(1);
  const std::vector<LeaseHolder> expired = Claim(Connect("slow", -1s), 1);
  EXPECT_THAT(Do([](Transaction& tx) { return ExpireAgents(tx, {10, 3}).abandoned; }), IsEmpty());
  const std::vector<LeaseHolder> current = Claim(Connect("slow"), 1);
  ASSERT_THAT(current, SizeIs(1));
  EXPECT_THAT(Do([&](Transaction& tx) { return TakeLeases(tx, expired); }), IsEmpty());
  EXPECT_THAT(Do([&](Transaction& tx) { return TakeLeases(tx, current); }), SizeIs(1));
  EXPECT_THAT(Do([&](Transaction& tx) { return TakeLeases(tx, current); }), IsEmpty());
}

TEST_F(StoreTest, PublishingComparesAndSwaps) {
  Publish(0, 1);
  EXPECT_THROW(Publish(0, 2), Conflict);
  Publish(1, 3);
  EXPECT_THROW(Publish(1, 4), Conflict);
  const CurrentBest current =
      Do([&](Transaction& tx) { return ReadCurrentBests(tx, {problem_id}, "time_ms").at(0); });
  EXPECT_EQ(current.revision, 2);
  EXPECT_EQ(ToText(FromProto(current.best.value().config())), "x=3");
}

TEST_F(StoreTest, TheHistoryCannotBeRewritten) {
  Publish(0, 1);
  for (const char* sql : {"DELETE FROM best_revisions", "UPDATE best_revisions SET time_ms = 1"}) {
    EXPECT_THAT([&] { Do([&](Transaction& tx) { tx.Query(sql); }); },
                ThrowsMessage<Error>(HasSubstr("append-only")));
  }
}

TEST_F(StoreTest, LookupsFollowTheDatabaseWhileTheyAreRead) {
  Lookups lookups(*database);
  ASSERT_TRUE(lookups.AwaitLoaded(120s));
  v1::GetBestConfigRequest request;
  request.set_kernel_hash("k1:a");
  *request.mutable_target() = Card();
  const auto find = [&] {
    v1::GetBestConfigResponse response;
    EXPECT_TRUE(response.ParseFromString(lookups.FindSerialized(request.SerializeAsString())));
    return response;
  };
  for (int miss = 0; miss < 3; ++miss) EXPECT_THROW((void)lookups.Find(request), Error);
  const v1::ListMissesResponse misses = lookups.ListMisses({});
  ASSERT_EQ(misses.misses_size(), 1);
  EXPECT_EQ(misses.misses(0).count(), 3);

  Publish(0, 0);
  lookups.CatchUp();
  const std::jthread reader([&](const std::stop_token& stop) {
    for (std::int64_t last = 0; !stop.stop_requested(); std::this_thread::yield()) {
      const std::int64_t revision = find().best().revision();
      EXPECT_GE(revision, std::exchange(last, revision));
    }
  });
  for (std::int64_t x = 1; x < 10; ++x) {
    Publish(x, x);
    lookups.CatchUp();
    EXPECT_EQ(find().config().at("x").int_value(), x);
  }
  EXPECT_THAT(lookups.ListMisses({}).misses(), IsEmpty());
}

TEST_F(StoreTest, LookupsNoticeWhatNoNewsTellsThem) {
  Publish(0, 1);
  Lookups lookups(*database);
  ASSERT_TRUE(lookups.AwaitLoaded(120s));
  const auto await_count = [&](std::int64_t count) {
    for (int tries = 0; lookups.best_count() != count && tries < 6000; ++tries) {
      std::this_thread::sleep_for(20ms);
    }
    return lookups.best_count();
  };
  const auto run = [&](const char* sql) { Do([&](Transaction& tx) { tx.Query(sql); }); };
  ASSERT_EQ(lookups.best_count(), 1);
  run("INSERT INTO best_revisions (best_id, revision, change, reason) VALUES (1, 2, 'revoked', '');"
      "UPDATE bests SET revision = 2");
  EXPECT_EQ(await_count(0), 0);
  run("UPDATE bests SET revision = 1");
  EXPECT_EQ(await_count(1), 1);
  run("TRUNCATE bests CASCADE");
  EXPECT_EQ(await_count(0), 0);
}

TEST(MissCounterTest, KeepsAFrequentKeyAmongAFloodOfOthers) {
  MissCounter counter(8);
  for (std::int64_t n = 0; n < 1000; ++n) {
    const Values workload = {{"n", n % 3 == 0 ? -1 : n}};
    counter.Add({.key = {"k1:a", "time_ms", "card", "kit", workload}, .count = 1, .last_time = {}});
  }
  std::vector<MissCount> misses = counter.Take();
  EXPECT_LE(misses.size(), 8);
  std::erase_if(misses, [](const MissCount& miss) { return miss.count < 100; });
  EXPECT_THAT(misses, ElementsAre(::testing::Truly([](const MissCount& miss) {
                return ToText(miss.key.workload) == "n=-1";
              })));
}

}  // namespace
}  // namespace tunefleet::server
