#include "client/lib/answer.h"

#include <gmock/gmock.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include "client/lib/include/tunefleet/c.h"
#include "client/lib/own_target.h"
#include "core/base/error.h"
#include "core/lookup/best_index.h"
#include "core/lookup/bests_json.h"
#include "core/wire/values.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"
#include "tunefleet/v1/lookup_service.grpc.pb.h"

namespace tunefleet::library {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using namespace std::chrono_literals;

const std::string kHash = "k1:" + std::string(64, 'a');

v1::Best TileBest(std::int64_t n, std::int64_t tile) {
  v1::Best best;
  best.set_kernel_hash(kHash);
  best.set_job_name("scale");
  best.mutable_target()->set_device("A100");
  best.mutable_target()->set_toolkit("nvrtc 13.0");
  best.mutable_target()->set_backend("cuda");
  *best.mutable_workload() = ToProto(Values{{"n", n}});
  *best.mutable_config() = ToProto(Values{{"tile", tile}});
  v1::Parameter& parameter = *best.mutable_usage()->add_parameters();
  parameter.set_name("tile");
  parameter.set_passing(v1::PASSING_MACRO);
  best.mutable_usage()->add_constraints("n % tile == 0");
  best.mutable_usage()->add_constraints("tile <= device.max_threads");
  return best;
}

// The real rules behind a server that a test can make refuse or hang.
class ScriptedLookups final : public v1::LookupService::Service {
 public:
  grpc::Status GetBestConfig(grpc::ServerContext* context, const v1::GetBestConfigRequest* request,
                             v1::GetBestConfigResponse* response) override {
    ++lookups;
    while (hangs && !context->IsCancelled()) std::this_thread::sleep_for(5ms);
    if (refusal != grpc::OK) return {refusal, "refused"};
    const Lookup lookup = index.Find(*request);
    if (!lookup.response) return {grpc::NOT_FOUND, lookup.refusal};
    *response = *lookup.response;
    return grpc::Status::OK;
  }

  grpc::Status ListBests(grpc::ServerContext* /*context*/, const v1::ListBestsRequest* request,
                         v1::ListBestsResponse* response) override {
    if (refusal != grpc::OK) return {refusal, "refused"};
    *response = index.List(*request);
    return grpc::Status::OK;
  }

  BestIndex index;
  std::atomic<grpc::StatusCode> refusal = grpc::OK;
  std::atomic<bool> hangs = false;
  std::atomic<int> lookups = 0;
};

class AnswerTest : public ::testing::Test {
 protected:
  AnswerTest() {
    query.kernel = kHash;
    query.workload = {{"n", 64}};
    query.default_config = {{"tile", 1}};
    query.target.device = "A100";
    query.target.toolkit = "nvrtc 13.0";
    query.target.limits = {{"max_threads", 1024}};
    query.server = "unix:" + (folder.path() / "socket").string();
    query.cache_dir = folder.path() / "cache";
    query.deadline = 60s;
    service.index.Put(TileBest(64, 4));
    server = grpc::ServerBuilder()
                 .AddListeningPort(query.server, grpc::InsecureServerCredentials())
                 .RegisterService(&service)
                 .BuildAndStart();
  }

  // "TILE from SOURCE".
  std::string Outcome() {
    last = FindAnswer(query);
    const std::array sources = {"default", "server", "cache", "file"};
    return ToText(last.config.at("tile")) + " from " + sources.at(last.source);
  }

  [[nodiscard]] std::vector<fs::path> CacheEntries() const {
    std::vector<fs::path> entries;
    for (const auto& entry : fs::recursive_directory_iterator(query.cache_dir)) {
      if (entry.is_regular_file()) entries.push_back(entry.path());
    }
    return entries;
  }

  TempDir folder{"tunefleet", "/tmp"};
  ScriptedLookups service;
  std::unique_ptr<grpc::Server> server;
  Query query;
  Answer last;
};

TEST_F(AnswerTest, TheCacheStandsInForAServerThatRefusesOrIsGone) {
  EXPECT_EQ(Outcome(), "4 from server");
  EXPECT_EQ(last.note, "");
  for (const grpc::StatusCode code : {grpc::UNAVAILABLE, grpc::RESOURCE_EXHAUSTED, grpc::INTERNAL,
                                      grpc::PERMISSION_DENIED, grpc::UNIMPLEMENTED}) {
    service.refusal = code;
    EXPECT_EQ(Outcome(), "4 from cache") << code;
  }
  server.reset();
  EXPECT_EQ(Outcome(), "4 from cache");
  EXPECT_THAT(last.note, HasSubstr("the server at unix:"));
  query.workload = {{"n", 66}};
  EXPECT_EQ(Outcome(), "1 from default");
  EXPECT_EQ(last.compilation.definitions(), "#define tile 1\n");
}

TEST_F(AnswerTest, AServerThatHangsIsWaitedForOnce) {
  ASSERT_EQ(Outcome(), "4 from server");
  service.hangs = true;
  query.deadline = 200ms;
  EXPECT_EQ(Outcome(), "4 from cache");
  EXPECT_THAT(last.note, HasSubstr("did not answer in time"));
  EXPECT_EQ(Outcome(), "4 from cache");
  EXPECT_THAT(last.note, HasSubstr("a moment ago"));
}

TEST_F(AnswerTest, TurnsToTheNextServer) {
  query.server = "unix:" + (folder.path() / "nothing").string() + "," + query.server;
  EXPECT_EQ(Outcome(), "4 from server");
}

TEST_F(AnswerTest, ADeadlineOfZeroAsksNoServer) {
  query.deadline = 0ms;
  EXPECT_EQ(Outcome(), "1 from default");
  EXPECT_EQ(service.lookups, 0);
}

TEST_F(AnswerTest, ARevokedBestDoesNotComeBackFromTheCache) {
  ASSERT_EQ(Outcome(), "4 from server");
  service.index.Erase(KeyOf(TileBest(64, 4)));
  EXPECT_EQ(Outcome(), "1 from default");
  server.reset();
  EXPECT_EQ(Outcome(), "1 from default");
}

TEST_F(AnswerTest, AnAnswerThatCannotBeWrittenStillErasesTheOneBefore) {
  ASSERT_EQ(Outcome(), "4 from server");
  service.index.Put(TileBest(64, 2));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit full_disk = {.rlim_cur = 0, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &full_disk), 0);
  const std::string outcome = Outcome();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(outcome, "2 from server");
  server.reset();
  EXPECT_EQ(Outcome(), "1 from default");
}

TEST_F(AnswerTest, ANameThatHasBecomeAmbiguousIsNotAnsweredFromTheCache) {
  query.kernel = "scale";
  ASSERT_EQ(Outcome(), "4 from server");
  service.refusal = grpc::INVALID_ARGUMENT;
  EXPECT_EQ(Outcome(), "1 from default");
  server.reset();
  EXPECT_EQ(Outcome(), "1 from default");
}

TEST_F(AnswerTest, ACachedConfigIsCheckedAgainstThisDevicesLimits) {
  ASSERT_EQ(Outcome(), "4 from server");
  server.reset();
  query.target.limits = {{"max_threads", 2}};
  EXPECT_EQ(Outcome(), "1 from default");
  EXPECT_THAT(last.note, HasSubstr("tile <= device.max_threads"));
}

TEST_F(AnswerTest, ADamagedEntryIsAMiss) {
  ASSERT_EQ(Outcome(), "4 from server");
  query.deadline = 0ms;
  int entries_that_matter = 0;
  for (const fs::path& entry : CacheEntries()) {
    const std::string whole = ReadFile(entry);
    fs::remove(entry);
    const bool matters = Outcome() == "1 from default";
    entries_that_matter += matters ? 1 : 0;
    for (std::size_t i = 0; matters && i < whole.size(); i += 7) {
      WriteFile(entry, whole.substr(0, i));
      ASSERT_EQ(Outcome(), "1 from default") << "cut at " << i;
      std::string changed = whole;
      changed[i] ^= 1;
      WriteFile(entry, changed);
      ASSERT_EQ(Outcome(), "1 from default") << "changed at " << i;
    }
    WriteFile(entry, whole);
  }
  EXPECT_EQ(entries_that_matter, 1);
  EXPECT_EQ(Outcome(), "4 from cache");
}

TEST_F(AnswerTest, ACacheThatCannotBeWrittenDoesNoHarm) {
  WriteFile(query.cache_dir, "a file");
  EXPECT_EQ(Outcome(), "4 from server");
}

TEST_F(AnswerTest, ThreadsShareACache) {
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([own = query]() mutable {
      for (std::int64_t n = 4; n <= 40; n += 4) {
        own.workload = {{"n", n}};
        own.deadline = 60s;
        EXPECT_EQ(FindAnswer(own).source, TUNEFLEET_SOURCE_SERVER);
        own.deadline = 0s;
        EXPECT_EQ(FindAnswer(own).source, TUNEFLEET_SOURCE_CACHE);
      }
    });
  }
}

TEST_F(AnswerTest, ABestThatTheProgramCouldNotReadIsNotUsed) {
  query.default_config["unroll"] = true;
  EXPECT_EQ(Outcome(), "1 from default");
  EXPECT_THAT(last.note, HasSubstr("no \"unroll\""));
  query.default_config = {{"tile", "small"}};
  EXPECT_EQ(Outcome(), "small from default");
}

TEST_F(AnswerTest, AFileComesAfterTheServerAndTheCache) {
  query.bests_path = folder.path() / "bests.json";
  WriteFile(query.bests_path, BestsToJson({{TileBest(64, 2)}}));
  EXPECT_EQ(Outcome(), "4 from server");
  server.reset();
  EXPECT_EQ(Outcome(), "4 from cache");
  query.workload = {{"n", 66}};
  EXPECT_EQ(Outcome(), "2 from file");
  query.workload = {{"n", 67}};
  EXPECT_EQ(Outcome(), "1 from default");
}

// Host code is the last in order of preference, and every machine has it.
TEST_F(AnswerTest, AnOpenBackendIsTheOneThatTheKernelWasTunedWith) {
  v1::Best best = TileBest(64, 8);
  *best.mutable_target() = OwnTarget({.backend = "host"});
  service.index = BestIndex();
  service.index.Put(best);
  query.target = {};
  EXPECT_EQ(Outcome(), "8 from server");
  EXPECT_EQ(last.response.match(), v1::MATCH_EXACT);
  EXPECT_EQ(service.lookups, 1);
  service.refusal = grpc::UNAVAILABLE;
  EXPECT_EQ(Outcome(), "8 from cache");

  service.refusal = grpc::OK;
  service.index = BestIndex();
  EXPECT_EQ(Outcome(), "1 from default");
  server.reset();
  EXPECT_EQ(Outcome(), "1 from default");
}

}  // namespace
}  // namespace tunefleet::library
