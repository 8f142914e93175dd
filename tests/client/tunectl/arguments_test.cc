// What tunectl makes of its arguments. tests/e2e/test_tunectl.py runs the program itself.

#include <gmock/gmock.h>

#include "client/tunectl/best_query.h"
#include "client/tunectl/export_format.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/lookup_defaults.h"
#include "core/base/error.h"
#include "core/wire/values.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ChooseExportFormat, GoesByTheExtensionAndRefusesANameThatMisleads) {
  EXPECT_EQ(ChooseExportFormat("", "a.b/X.CSV.gz"), ExportFormat::kCsv);
  EXPECT_EQ(ChooseExportFormat("", "x.cuh"), ExportFormat::kHeader);
  EXPECT_EQ(ChooseExportFormat("header", "x.inc"), ExportFormat::kHeader);
  EXPECT_EQ(ChooseExportFormat("kernel_tuner", "x.json"), ExportFormat::kKernelTuner);
  for (const char* output : {"", "x.json", "bests.tmp", "/dev/stdout"}) {
    EXPECT_EQ(ChooseExportFormat("", output), std::nullopt) << output;
  }
  const auto refuses = [](const char* format, const char* output, const char* phrase) {
    EXPECT_THAT([&] { (void)ChooseExportFormat(format, output); },
                ThrowsMessage<Error>(HasSubstr(phrase)));
  };
  refuses("json", "x.csv", "name a .json file");
  refuses("csv", "x.json.gz", "name a .csv file");
  refuses("vllm", "x.hpp", "does not go with");
  refuses("", "x.xlsx", "no export to .xlsx");
  refuses("tsv", "", "is not one of");
}

TEST(FindJobFiles, TakesAFoldersJobsAndNothingElse) {
  const TempDir folder;
  const auto write = [&](const std::string& name, const std::string& text) {
    const std::filesystem::path path = folder.path() / name;
    std::filesystem::create_directories(path.parent_path());
    WriteFile(path, text);
    return path;
  };
  const auto broken = write("a.YML", "nonsense: [");
  const auto json = write("b.json", R"({"parameters": {}})");
  const auto below = write("sub/job.yaml", "");
  write("results.json", "{}");
  write("sub/compose.yaml", "services: {}");
  write(".git/job.yaml", "");
  EXPECT_THAT(FindJobFiles({folder.path(), folder.path() / "./b.json"}),
              ElementsAre(broken, json, below));
  EXPECT_EQ(FindJobFile(folder.path() / "sub"), below);
  EXPECT_THAT([&] { std::ignore = FindJobFile(folder.path()); },
              ThrowsMessage<Error>(HasSubstr("several job files")));
  const auto empty = write("empty/kernel.cu", "").parent_path();
  EXPECT_THAT([&] { std::ignore = FindJobFiles({empty}); },
              ThrowsMessage<Error>(HasSubstr("has no job file")));
}

TEST(ReadWorkloadFlags, KeepsTypesAndCommasInValues) {
  EXPECT_EQ(ReadWorkloadFlags({"n=9007199254740993, a=0.5", "T=pair<int,int>,on=true"}),
            (Values{{"n", std::int64_t{9007199254740993}},
                    {"a", 0.5},
                    {"T", "pair<int,int>"s},
                    {"on", true}}));
}

TEST(ReadWorkloadFlags, RefusesWhatItCannotKeep) {
  for (const char* flag : {"", "n", "n=", "=1", "n=1,n=2", "n=\xff", "n=99999999999999999999"}) {
    EXPECT_THAT([&] { std::ignore = ReadWorkloadFlags({flag}); },
                ThrowsMessage<Error>(HasSubstr("--workload")))
        << flag;
  }
}

v1::Target On(const std::string& device, const std::string& toolkit) {
  v1::Target target;
  target.set_device(device);
  target.set_toolkit(toolkit);
  return target;
}

v1::Best BestOn(const v1::Target& target, int time_s = 0, const Values& workload = {}) {
  v1::Best best;
  *best.mutable_target() = target;
  *best.mutable_workload() = ToProto(workload);
  best.mutable_publish_time()->set_seconds(time_s);
  return best;
}

BestQuery Query(const std::string& device, const std::string& toolkit = "",
                const std::vector<std::string>& workload = {}) {
  return BestQuery({.kernel = "gemm",
                    .workload = workload,
                    .device = device,
                    .toolkit = toolkit,
                    .profile = ""});
}

class ChooseTargetTest : public testing::Test {
 protected:
  std::string Choose(const std::string& device, const std::string& toolkit = "") {
    const v1::Target target = ChooseTarget(Query(device, toolkit), here_, stored_);
    return target.device() + "/" + target.toolkit();
  }

  std::vector<v1::Target> here_ = {On("CPU", "gcc 12"), On("CPU", "clang 19")};
  std::vector<v1::Best> stored_ = {BestOn(On("A100", "nvrtc 12"), 1),
                                   BestOn(On("A100", "nvrtc 13"), 2),
                                   BestOn(On("A10", "nvrtc 12"))};
};

TEST_F(ChooseTargetTest, DefaultsToThisMachine) {
  EXPECT_EQ(Choose(""), "CPU/gcc 12");
  EXPECT_EQ(Choose("", "clang*"), "CPU/clang 19");
  EXPECT_EQ(Choose("", "gcc 99"), "CPU/gcc 99");
  stored_.push_back(BestOn(On("CPU", "gcc 11")));
  EXPECT_EQ(Choose(""), "CPU/gcc 12") << "an older toolkit's best must not pass for exact";
  stored_.push_back(BestOn(On("CPU", "clang 19")));
  EXPECT_EQ(Choose(""), "CPU/clang 19");
}

TEST_F(ChooseTargetTest, ADeviceElsewhereGetsItsNewestToolkit) {
  EXPECT_EQ(Choose("a100"), "A100/nvrtc 13");
  EXPECT_EQ(Choose("A10"), "A10/nvrtc 12");
  EXPECT_EQ(Choose("*100", "*12"), "A100/nvrtc 12");
  EXPECT_EQ(Choose("H100"), "H100/gcc 12");
}

TEST_F(ChooseTargetTest, NeverGuessesBetweenDevices) {
  EXPECT_THAT([&] { Choose("A1*"); }, ThrowsMessage<Error>(HasSubstr("several:\n  A10\n  A100")));
  here_.clear();
  EXPECT_THAT([&] { Choose(""); }, ThrowsMessage<Error>(HasSubstr("name one with --device")));
}

TEST(ChooseWorkload, FillsInOnlyWhatHasOneValue) {
  const std::vector<v1::Best> stored = {
      BestOn({}, 0, {{"n", std::int64_t{64}}, {"a", 1.0}, {"tag", "7"s}, {"T", "float"s}}),
      BestOn({}, 0, {{"n", std::int64_t{128}}, {"a", 2.0}, {"tag", "8"s}, {"T", "float"s}})};
  const ChosenWorkload chosen = ChooseWorkload(Query("", "", {"a=2", "tag=7"}), stored);
  EXPECT_EQ(chosen.values, (Values{{"a", 2.0}, {"tag", "7"s}, {"T", "float"s}}));
  EXPECT_THAT(chosen.left_open, ElementsAre("n"));
}

TEST(CanMean, KeepsLargeIntegersApart) {
  EXPECT_FALSE(CanMean(std::int64_t{9007199254740993}, std::int64_t{9007199254740992}));
  EXPECT_FALSE(CanMean("float"s, std::int64_t{0}));
}

}  // namespace
}  // namespace tunefleet::client
