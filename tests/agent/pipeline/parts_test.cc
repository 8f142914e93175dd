#include <gmock/gmock.h>

#include <thread>

#include "agent/executor/compile_cache.h"
#include "agent/pipeline/offered_device.h"
#include "agent/pipeline/work_folder.h"
#include "agent/session/job_cache.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class CompileCacheTest : public testing::Test {
 protected:
  void Store(const std::string& key, const std::string& code) {
    v1::Measurement outcome;
    outcome.set_output("a warning\n");
    WriteFile(artifact_, code);
    cache_.Store(key, {outcome}, artifact_);
    fs::remove(artifact_);
  }

  [[nodiscard]] std::string Load(const std::string& key) const {
    const std::optional<CompileCache::Entry> entry = cache_.Load(key, artifact_);
    return entry ? entry->outcome.output() + ReadFile(artifact_) : "miss";
  }

  [[nodiscard]] fs::path Entry(const char* key) const { return folder_.path() / "kernels" / key; }

  TempDir folder_;
  fs::path artifact_ = folder_.path() / "artifact";
  CompileCache cache_{folder_.path(), 5000};
};

TEST_F(CompileCacheTest, GivesBackWhatWasStored) {
  EXPECT_EQ(Load("a"), "miss");
  Store("a", "code");
  EXPECT_EQ(Load("a"), "a warning\ncode");
}

TEST_F(CompileCacheTest, ATruncatedOrDamagedEntryIsAMiss) {
  Store("a", "code");
  const std::string whole = ReadFile(Entry("a"));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    WriteFile(Entry("a"), whole.substr(0, at));
    EXPECT_EQ(Load("a"), "miss") << at;
    WriteFile(Entry("a"), std::string(whole).replace(at, 1, "#"));
    EXPECT_EQ(Load("a"), "miss") << at;
  }
  Store("a", "again");
  EXPECT_EQ(Load("a"), "a warning\nagain");
}

TEST_F(CompileCacheTest, TrimsWhatWasUsedLongestAgo) {
  auto time = fs::file_time_type::clock::now() - std::chrono::hours(9);
  for (const char* key : {"a", "b", "c"}) {
    Store(key, std::string(1000, 'x'));
    fs::last_write_time(Entry(key), time += std::chrono::hours(1));
  }
  EXPECT_NE(Load("a"), "miss");
  cache_.Trim();
  EXPECT_NE(Load("a"), "miss");
  EXPECT_EQ(Load("b"), "miss");
  EXPECT_NE(Load("c"), "miss");
}

TEST_F(CompileCacheTest, TrimsTheTemporaryFilesThatPoclLeftLongAgo) {
  const fs::path& pocl = cache_.pocl_folder();
  for (const char* name : {"tempfile_old", "tempfile_new", "repaired"}) WriteFile(pocl / name, "");
  for (const char* name : {"tempfile_old", "repaired"}) {
    fs::last_write_time(pocl / name, fs::file_time_type::clock::now() - std::chrono::hours(9));
  }
  cache_.Trim();
  EXPECT_FALSE(fs::exists(pocl / "tempfile_old"));
  EXPECT_TRUE(fs::exists(pocl / "tempfile_new") && fs::exists(pocl / "repaired"));
}

TEST_F(CompileCacheTest, SurvivesBeingDeleted) {
  fs::remove_all(folder_.path() / "kernels");
  Store("a", "code");
  EXPECT_EQ(Load("a"), "a warning\ncode");
}

class JobCacheTest : public testing::Test {
 protected:
  std::shared_ptr<int> Keep(const JobCache::Key& key, Footprint size = {}) {
    return cache_.Get<int>(key, [&] { return JobCache::Made{std::make_shared<int>(1), size}; }, {});
  }

  bool Has(const JobCache::Key& key) { return cache_.Find(key) != nullptr; }

  JobCache cache_{{.disk_bytes = 100, .memory_bytes = 10}};
};

TEST_F(JobCacheTest, ManyWhoAskAtOnceShareOneMaking) {
  std::atomic<int> makings = 0;
  const auto make = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return JobCache::Made{std::make_shared<int>(++makings)};
  };
  std::vector<std::jthread> askers;
  for (int i = 0; i < 4; ++i)
    askers.emplace_back([&] { EXPECT_EQ(*cache_.Get<int>({1}, make, {}), 1); });
}

TEST_F(JobCacheTest, AFailureIsNotKept) {
  EXPECT_THROW((void)cache_.Get<int>({1}, []() -> JobCache::Made { throw BadInput("no"); }, {}),
               Error);
  EXPECT_EQ(*Keep({1}), 1);
}

TEST_F(JobCacheTest, TheLargestGroupGivesUpItsOldestThatIsNotInUse) {
  Keep({1, "runs", "small"}, {.memory_bytes = 1});
  const auto in_use = Keep({2, "runs", "held"}, {.memory_bytes = 4});
  for (const char* name : {"a", "b", "c", "d"}) Keep({2, "runs", name}, {.memory_bytes = 4});
  EXPECT_FALSE(Has({2, "runs", "a"}));
  for (const char* name : {"held", "b", "c", "d"}) EXPECT_TRUE(Has({2, "runs", name})) << name;
  EXPECT_TRUE(Has({1, "runs", "small"}));
}

TEST_F(JobCacheTest, WhatIsBeyondTheLimitByItselfStaysOnlyWhileItsJobRuns) {
  auto job = Keep({1}, {.disk_bytes = 500});
  Keep({1, "baselines", "huge"}, {.disk_bytes = 400});
  Keep({1, "kernels", "next"}, {.disk_bytes = 1});
  EXPECT_TRUE(Has({1, "baselines", "huge"}));
  job.reset();
  Keep({2});
  EXPECT_FALSE(Has({1}));
  EXPECT_FALSE(Has({1, "kernels", "next"}));
}

TEST_F(JobCacheTest, AJobWhoseEndWasMissedGoesInTime) {
  for (const JobCache::Key& key : std::vector<JobCache::Key>{{1}, {1, "runs"}, {2}, {2, "runs"}})
    Keep(key);
  Keep({.group = "data"});
  for (int i = 0; i < 4; ++i) {
    cache_.Tidy(3);
    EXPECT_TRUE(Has({2}));
  }
  EXPECT_TRUE(Has({2, "runs"}));
  EXPECT_FALSE(Has({1, "runs"}));
  EXPECT_FALSE(Has({.group = "data"}));
}

std::vector<std::string> Offered(std::set<std::string> allow, std::vector<std::string> patterns) {
  Discovery found{.devices = std::vector<Device>(4), .missing = {}};
  for (int i = 0; i < 4; ++i) {
    Device& device = found.devices[i];
    device.backend = std::array{"cuda", "cuda", "opencl", "host"}[i];
    device.name = std::array{"A100", "H100", "PoCL", "Xeon"}[i];
    device.kind = i < 2 ? DeviceKind::kGpu : DeviceKind::kCpu;
    device.index = i == 1 ? 1 : 0;
  }
  std::vector<std::string> names;
  try {
    for (const OfferedDevice& offer : ChooseOffers(found, patterns, {.allow = std::move(allow)})) {
      names.push_back(offer.device.name);
    }
  } catch (const Error& error) {
    names.emplace_back(error.what());
  }
  return names;
}

TEST(OfferTest, OffersGpusAndWhatIsAllowedBesides) {
  EXPECT_THAT(Offered({}, {}), ElementsAre("A100", "H100"));
  EXPECT_THAT(Offered({"command"}, {}), ElementsAre("A100", "H100", "Xeon"));
  EXPECT_THAT(Offered({"cpu"}, {"cpu"}), ElementsAre("PoCL", "Xeon"));
  EXPECT_THAT(Offered({"cpu"}, {"a1*", "host"}), ElementsAre("A100", "Xeon"));
  EXPECT_THAT(Offered({}, {"cuda:1"}), ElementsAre("H100"));
  EXPECT_THAT(Offered({}, {"xeon"}), ElementsAre(HasSubstr("pass --allow cpu")));
}

TEST(WorkFolderTest, SweepsAbandonedFoldersButNotThoseInUse) {
  const TempDir parent;
  const WorkFolder running(parent.path());
  const fs::path abandoned = parent.path() / ("agent-" + HostName() + "-AAAAAA");
  fs::create_directory(abandoned);
  WriteFile(abandoned / "agent.lock", "");
  const WorkFolder starting(parent.path());
  EXPECT_FALSE(fs::exists(abandoned));
  EXPECT_TRUE(fs::exists(running.path()));
}

}  // namespace
}  // namespace tunefleet::agent
