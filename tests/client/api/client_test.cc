#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tunefleet/client.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>

namespace tunefleet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// As a release before this one wrote it. Do not bring it up to date.
constexpr const char* kBests = R"({"format": "tunefleet-bests", "version": 1, "bests": [
{"job_name": "scale", "kernel_hash": "k1:a", "profile": "time_ms", "device": "A100",
 "toolkit": "nvrtc 13.0", "architecture": "sm_80", "backend": "cuda", "time_ms": 1.5,
 "workload": {"n": 1024, "T": "float"},
 "config": {"block": 128, "eps": 1e-7, "fast": true, "loop_unroll_factor_i": 0},
 "limits": {"max_threads": 1024}, "from_a_later_release": [1],
 "usage": {"language": "cuda", "options": ["--maxrregcount={block}"],
  "specialize": [{"name": "T", "passing": "PASSING_NONE"}],
  "parameters": [{"name": "block", "passing": "PASSING_NONE"},
                 {"name": "eps", "passing": "PASSING_MACRO"},
                 {"name": "fast", "passing": "PASSING_MACRO"},
                 {"name": "loop_unroll_factor_i", "passing": "PASSING_CONSTEXPR"}],
  "constraints": ["n >= block"],
  "steps": [{"entry": "scale<T, block>",
             "launch": {"block": ["block"], "threads": ["n"], "shared_bytes": "4 * block"}}]}}]})";

class ClientTest : public ::testing::Test {
 protected:
  ClientTest() { std::ofstream(query.bests_path) << kBests; }
  ~ClientTest() override { std::filesystem::remove(query.bests_path); }

  Query query{.kernel = "scale",
              .workload = {{"n", 1000}},
              .specialize = {{"T", "float"}},
              .default_config = {{"block", 32}},
              .device = "A100",
              .toolkit = "nvrtc 13.0",
              .deadline = std::chrono::milliseconds(0),
              .bests_path = ::testing::TempDir() + "bests-" + std::to_string(getpid())};
};

TEST_F(ClientTest, AnAnswerHasAllThatIsNeededToCompileAndLaunch) {
  const Answer best = GetBestConfig(query);
  ASSERT_EQ(best.source, Source::kFile) << best.note;
  EXPECT_STREQ(ToText(best.match), "nearest_workload");
  EXPECT_EQ(ToText(best.config), "block=128, eps=1e-07, fast=true, loop_unroll_factor_i=0");
  EXPECT_EQ(best.workload, (Values{{"n", 1024}, {"T", "float"}}));
  EXPECT_EQ(best.time_ms, 1.5);
  EXPECT_EQ(best.definitions,
            "#define eps 1e-07\n#define fast 1\nconstexpr auto loop_unroll_factor_i = 0;\n");
  EXPECT_THAT(best.flags, ElementsAre("-Deps=1e-07", "-Dfast=1", "-Dloop_unroll_factor_i=0"));
  EXPECT_THAT(best.options, ElementsAre("--maxrregcount=128"));
  EXPECT_EQ(best.Apply("#pragma unroll loop_unroll_factor_i\r\nx"),
            best.definitions + "#line 1\n" + std::string(35, ' ') + "\nx");
  ASSERT_EQ(best.launches.size(), 1);
  EXPECT_EQ(best.launches[0].entry, "scale<float, 128>");
  EXPECT_EQ(best.launches[0].dimensions, 1);
  EXPECT_THAT(best.launches[0].grid, ElementsAre(8, 1, 1));
  EXPECT_THAT(best.launches[0].threads, ElementsAre(1024, 1, 1));
  EXPECT_EQ(best.launches[0].shared_bytes, 512);
}

TEST_F(ClientTest, AFileIsLookedUpByTheServersRules) {
  query.device = "A30";
  query.architecture = "sm_80";
  EXPECT_EQ(GetBestConfig(query).match, Match::kSimilarDevice);
  query.limits = {{"max_threads", 64}};
  EXPECT_THAT(GetBestConfig(query).note, HasSubstr("device.max_threads is 64"));
  query.limits = {};
  query.accept = {Match::kExact, Match::kOtherToolkit};
  EXPECT_EQ(GetBestConfig(query).match, Match::kNone);
}

TEST_F(ClientTest, WhateverIsWrongGivesTheDefaultAndANote) {
  const auto note_with = [&](auto change) {
    Query changed = query;
    change(changed);
    const Answer answer = GetBestConfig(changed);
    EXPECT_EQ(answer.source, Source::kDefault);
    EXPECT_EQ(answer.config, query.default_config);
    EXPECT_EQ(answer.Apply("x"), "#define T float\n#define block 32\n#line 1\nx");
    return answer.note;
  };
  EXPECT_THAT(note_with([](Query& q) { q.workload["n"] = 100; }), HasSubstr("n >= block"));
  EXPECT_THAT(note_with([](Query& q) { q.workload["n"] = NAN; }), HasSubstr("not finite"));
  EXPECT_THAT(note_with([](Query& q) { q.workload["\xff"] = 1; }), HasSubstr("not UTF-8"));
  EXPECT_THAT(note_with([](Query& q) { q.kernel = ""; }), HasSubstr("no kernel"));
  EXPECT_THAT(note_with([](Query& q) { q.kernel = "other"; }), HasSubstr("no best for other"));
  EXPECT_THAT(note_with([](Query& q) { q.bests_path += "?"; }), HasSubstr("is not a file"));
  EXPECT_THAT(note_with([](Query& q) { q.device = "", q.backend = "metal"; }), HasSubstr("metal"));
  std::ofstream(query.bests_path) << std::string(kBests, 300);
  EXPECT_THAT(note_with([](Query&) {}), HasSubstr("cut short"));
}

TEST(CInterface, ANullObjectIsAcceptedEverywhere) {
  EXPECT_EQ(tunefleet_values_set_int(tunefleet_query_workload(nullptr), "n", 1), -1);
  EXPECT_THAT(tunefleet_last_error(), HasSubstr("null"));
  const tunefleet_answer* answer = tunefleet_get_best_config(nullptr);
  EXPECT_EQ(answer, nullptr);
  EXPECT_EQ(tunefleet_values_get_int(tunefleet_answer_config(answer), "tile", 7), 7);
  EXPECT_STREQ(tunefleet_answer_launch_entry(answer, 3), "");
  EXPECT_EQ(tunefleet_tuner_begin_step(tunefleet_tuner_new(nullptr, nullptr)), nullptr);
  EXPECT_EQ(tunefleet_tuner_winner(nullptr), -1);
}

TEST(CInterface, TextIsWrittenAsBySnprintf) {
  const auto values = detail::Copy(Values{{"tile", 16}, {"half", 0.5}});
  std::array<char, 6> buffer{};
  EXPECT_EQ(tunefleet_values_text(values.get(), buffer.data(), buffer.size()), 17);
  EXPECT_STREQ(buffer.data(), "half=");
  EXPECT_EQ(tunefleet_values_get_int(values.get(), "half", -1), -1);
  EXPECT_EQ(tunefleet_values_get_float(values.get(), "tile", -1), 16);
}

TEST(Definitions, TextCannotBecomeAnotherLineOfCode) {
  EXPECT_EQ(ToDefinitions({{"T", "unsigned int"}, {"on", true}}),
            "#define T unsigned int\n#define on 1\n");
  EXPECT_EQ(ToDefinitions({{"T", "int\n#error"}}), "");
  EXPECT_EQ(ToDefinitions({{"a b", 1}}), "");
}

}  // namespace
}  // namespace tunefleet
