#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <set>

#include "agent/command/file_tree.h"
#include "agent/turns/card_turn.h"
#include "platform/system/file.h"
#include "tests/agent/pipeline/node.h"

namespace tunefleet::agent {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;
constexpr std::int64_t kLargeCount = kMebibyte / 2 / sizeof(int);

class SessionTest : public NodeTest {
 protected:
  // Its workloads are n = first, first + 1, and so on. It gives its process id as its time.
  void SetFill(std::int64_t first, int workloads) {
    std::string text = R"(
        arguments {name: "out" type: "int32" size: "n" access: ACCESS_WRITE}
        arguments {name: "count" type: "int32" value: "n"}
        parameters {name: "p" values [{int_value: 0}, {int_value: 1}] passing: PASSING_NONE}
        measure {timer: TIMER_RETURNED samples: 1})";
    const std::string kernel = R"(kernel {language: "c" entry: "k" sources: "k.c" files {path: "k.c"
        content: "int getpid(void); double k(int* out, int count) {"
                 "  for (int i = 0; i < count; ++i) out[i] = i + count; return getpid() / 1e3; }"}})";
    text += kernel + "verify {reference {" + kernel + "}}";
    for (int i = 0; i < workloads; ++i) {
      text += fmt::format("workloads {{values {{key: 'n' value {{int_value: {}}}}}}}", first + i);
    }
    SetJob(text);
  }

  // Returns the worker's process id.
  std::int64_t Run(std::int64_t job, std::int64_t p, std::int64_t n) {
    job_id_ = job;
    const v1::Measurement measurement = Trial(p, {{"n", n}});
    EXPECT_EQ(measurement.status(), v1::TRIAL_STATUS_OK) << measurement.message();
    return std::llround(measurement.time_ms() * 1e3);
  }

  // Each run of a reference writes to a new one.
  std::set<std::filesystem::path> OutputFolders() {
    std::set<std::filesystem::path> folders;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch_)) {
      if (entry.path().filename().string().starts_with("outputs-")) folders.insert(entry.path());
    }
    return folders;
  }

  static std::int64_t ResidentBytes(std::int64_t pid) {
    std::int64_t pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", pid)) >> pages >> pages;
    EXPECT_GT(pages, 0);
    return pages * getpagesize();
  }
};

TEST_F(SessionTest, TwoHundredLargeWorkloadsStayWithinTheBoundsBesideASmallJob) {
  session_limit_ = {.disk_bytes = 4 * kMebibyte, .memory_bytes = 2 * kMebibyte};
  StartAgent();
  SetFill(16, 1);
  SetFill(kLargeCount, 200);
  Run(1, 0, 16);
  const std::set<std::filesystem::path> of_small_job = OutputFolders();
  ASSERT_THAT(of_small_job, testing::SizeIs(1));

  const std::int64_t first_bytes = ResidentBytes(Run(2, 0, kLargeCount));
  for (std::int64_t n = kLargeCount + 1; n < kLargeCount + 200; ++n) {
    ASSERT_LT(ResidentBytes(Run(2, 0, n)), first_bytes + 12 * kMebibyte);
    ASSERT_LT(BytesUnder(scratch_), 5 * kMebibyte);  // With the workload in use.
    if (n % 50 != 0) continue;
    const std::set<std::filesystem::path> before = OutputFolders();
    Run(1, 1, 16);
    Run(2, 1, n);
    EXPECT_THAT(before, testing::IsSupersetOf(OutputFolders()));
  }
  EXPECT_THAT(OutputFolders(), testing::IsSupersetOf(of_small_job));
}

TEST_F(SessionTest, AJobsFilesGoWhenItEndsAndNoOthers) {
  StartAgent();
  for (const int job : {1, 2}) {
    SetFill(16, 1);
    Run(job, 0, 16);
    EXPECT_THAT(OutputFolders(), testing::SizeIs(job));
  }
  const std::set<std::filesystem::path> before = OutputFolders();
  pipeline_->EndJob(1);
  const auto exists = [](const std::filesystem::path& path) {
    return std::filesystem::exists(path);
  };
  ASSERT_TRUE(Eventually([&] { return std::ranges::count_if(before, exists) == 1; }));
  Run(2, 1, 16);
  EXPECT_EQ(std::ranges::count_if(before, exists), 1);
}

TEST_F(SessionTest, ThousandsOfHeadersAreReadOnceWithoutAPragma) {
  std::string files;
  std::string source;
  for (int i = 0; i < 2100; ++i) {
    files += fmt::format(
        R"(files {{path: "{0}.h" content: "/* #{0} */\n#pragma once\nenum {{e{0} = __LINE__}};"}})",
        i);
    source += fmt::format(R"(#include \"{0}.h\"\n#include \"./{0}.h\"\n)", i);
  }
  files += R"(files {path: "twice.h" content: "/*\n#pragma once\n*/ + 10"})";
  source += R"(float k() { return e7\n#include \"twice.h\"\n#include \"twice.h\"\n; })";
  StartAgent();
  SetJob(R"(parameters {name: "p" values {int_value: 0}} verify {disabled: true}
            measure {timer: TIMER_RETURNED samples: 1}
            kernel {language: "c" entry: "k" sources: "k.c" files {path: "k.c" content: ")" +
         source + "\"}" + files + "}");
  EXPECT_EQ(Trial(0).time_ms(), 23);
  int with_pragma = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch_)) {
    if (entry.path().extension() == ".h" && ReadFile(entry).find("#pragma") != std::string::npos)
      ++with_pragma;
  }
  EXPECT_EQ(with_pragma, 1);
}

TEST_F(SessionTest, CompilationsThatWaitForACardHoldUpNoOthers) {
  Device card;
  card.backend = "opencl";
  card.kind = DeviceKind::kGpu;
  card.uuid = "card";
  card.languages = {"opencl"};
  more_devices_ = {{card, 2}};
  const EmptyCard for_a_program(home_.path(), card, {});
  StartAgent();
  SetJob(R"(parameters {name: "p" values [{int_value: 0}, {int_value: 1}]}
            launch {block: "1" grid: "1"} verify {disabled: true}
            kernel {language: "opencl" entry: "k" sources: "k.cl"
                    files {path: "k.cl" content: "kernel void k() { int x = p; }"}})");
  device_ = 1;
  const v1::LeaseId waiting = LeaseTrial(1);
  device_ = 0;
  SetFill(16, 1);
  Run(2, 0, 16);
  Run(2, 1, 16);
  EXPECT_FALSE(IsReported(waiting));
}

}  // namespace
}  // namespace tunefleet::agent
