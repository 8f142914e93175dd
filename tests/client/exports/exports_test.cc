#include <gmock/gmock.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <limits>

#include "client/exports/bests_header.h"
#include "core/base/error.h"
#include "core/lookup/bests_json.h"
#include "core/wire/values.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

v1::Best BestOn(const std::string& architecture, std::int64_t n, const Values& config) {
  v1::Best best;
  best.set_kernel_hash("k1:a");
  best.set_job_name("my scale");
  best.set_profile("time_ms");
  best.mutable_publish_time()->set_seconds(1000);
  v1::Target& target = *best.mutable_target();
  target.set_device("card */ of\n" + architecture + "\\");
  target.set_toolkit("nvrtc 13.0");
  target.set_architecture(architecture);
  target.set_backend("cuda");
  target.set_kind(v1::DEVICE_KIND_GPU);
  *best.mutable_workload() = ToProto(Values{{"n", n}});
  *best.mutable_config() = ToProto(config);
  best.mutable_usage()->add_constraints("n % tile == 0");
  for (const auto& [name, value] : config) {
    v1::Parameter& parameter = *best.mutable_usage()->add_parameters();
    parameter.set_name(name);
    parameter.set_passing(name == "hidden" ? v1::PASSING_NONE : v1::PASSING_MACRO);
  }
  return best;
}

// What a C program that includes the header prints with `arguments`, or the compiler's complaint.
std::string PrintedWith(const std::string& header, const std::string& arguments,
                        const std::vector<std::string>& flags = {}) {
  const TempDir folder;
  const std::string program = folder.path() / "program";
  WriteFile(folder.path() / "tuned.h", header);
  WriteFile(program + ".c",
            "#include <stdio.h>\n#include \"tuned.h\"\n#include \"tuned.h\"\n"
            "#ifndef tile\n#define tile -1\n#endif\n"
            "int main(void) { printf(" +
                arguments + "); return 0; }\n");
  std::vector<std::string> argv = {"gcc",     "-std=c99", "-pedantic", "-Wall",       "-Wextra",
                                   "-Werror", "-o",       program,     program + ".c"};
  argv.insert(argv.end(), flags.begin(), flags.end());
  const Captured compiled = RunAndCapture({.argv = argv});
  return compiled.ok() ? RunAndCapture({.argv = {program}}).output : compiled.output;
}

TEST(BestsHeaderTest, SelectsByArchitecture) {
  const std::vector bests = {BestOn("sm_80", 64, {{"tile", 4}}),
                             BestOn("sm_90", 64, {{"tile", 8}})};
  const std::string header = BestsHeader({bests}, {{"n", 64}}, "");
  const std::string tile = R"("%d", tile)";
  EXPECT_EQ(PrintedWith(header, tile, {"-D__CUDACC__", "-D__CUDA_ARCH__=900"}), "8");
  EXPECT_EQ(PrintedWith(header, tile, {"-DTUNEFLEET_ARCH_sm_80", "-D__CUDA_ARCH__=900"}), "4");
  EXPECT_EQ(PrintedWith(header, tile, {"-D__CUDACC__", "-D__CUDA_ARCH__=750"}), "-1");
  EXPECT_THAT(PrintedWith(header, tile, {"-D__CUDACC__"}), HasSubstr("other values than the"));
  EXPECT_EQ(PrintedWith(header,
                        R"("%lld %lld", tunefleet_my_scale_tile("sm_90", 1),
                           tunefleet_my_scale_tile("sm_75", 1))",
                        {"-D__CUDACC__", "-DTUNEFLEET_MULTI_ARCH"}),
            "8 1");
}

TEST(BestsHeaderTest, GivesClustersAndCooperativeLaunches) {
  v1::Best best = BestOn("sm_90", 64, {{"tile", 8}});
  v1::Launch& launch = *best.mutable_usage()->add_steps()->mutable_launch();
  launch.add_block("3");
  launch.add_threads("n");
  launch.add_cluster("2 * tile");
  launch.set_cooperative(true);
  EXPECT_EQ(PrintedWith(BestsHeader({{best}}, {{"n", 64}}, ""),
                        R"("%d %d %d %lld", TUNEFLEET_CLUSTER_X_OF_my_scale,
                           TUNEFLEET_CLUSTER_Z_OF_my_scale, TUNEFLEET_COOPERATIVE_OF_my_scale,
                           tunefleet_cluster_x_of_my_scale("sm_90", 1))",
                        {"-DTUNEFLEET_ARCH_sm_90"}),
            "16 1 1 16");
}

TEST(BestsHeaderTest, SelectsByHipsArchitecture) {
  std::vector bests = {BestOn("gfx90a", 64, {{"tile", 4}}), BestOn("gfx942", 64, {{"tile", 8}})};
  for (v1::Best& best : bests) best.mutable_target()->set_backend("hip");
  const std::string header = BestsHeader({bests}, {{"n", 64}}, "");
  const std::string tile = R"("%d", tile)";
  EXPECT_EQ(PrintedWith(header, tile, {"-D__HIP__", "-D__HIP_DEVICE_COMPILE__", "-D__gfx942__"}),
            "8");
  EXPECT_THAT(PrintedWith(header, tile, {"-D__HIP__"}), HasSubstr("other values than the"));
}

TEST(BestsHeaderTest, TheHostsArchitectureIsChosenOnlyIfNoGpuCouldBeMeant) {
  v1::Best cpu = BestOn("x86_64", 64, {{"tile", 2}});
  cpu.mutable_target()->set_backend("opencl");
  cpu.mutable_target()->set_kind(v1::DEVICE_KIND_CPU);
  const auto tile_among = [](const std::vector<v1::Best>& bests) {
    return PrintedWith(BestsHeader({bests}, {{"n", 64}}, ""), R"("%d", tile)", {"-D__x86_64__=1"});
  };
  EXPECT_EQ(tile_among({cpu}), "2");
  EXPECT_EQ(tile_among({cpu, BestOn("gfx90a", 64, {{"tile", 4}})}), "-1");
}

TEST(BestsHeaderTest, TakesTheNearestConfigThatSuitsTheWorkload) {
  std::vector bests = {BestOn("sm_80", 64, {{"tile", 4}}), BestOn("sm_80", 4096, {{"tile", 16}})};
  EXPECT_THAT(BestsHeader({bests}, {{"n", 2048}}, ""), HasSubstr("#define tile 16\n"));
  EXPECT_THAT(BestsHeader({bests}, {{"n", 4100}}, ""), HasSubstr("#define tile 4\n"));
  EXPECT_THAT([&] { (void)BestsHeader({bests}, {{"n", 4097}}, ""); },
              ThrowsMessage<Error>(HasSubstr("n % tile == 0")));
  bests.push_back(BestOn("sm_80", 2048, {{"tile", 2}}));
  bests.back().mutable_target()->set_device("older, but exact");
  bests.back().mutable_publish_time()->set_seconds(1);
  EXPECT_THAT(BestsHeader({bests}, {{"n", 2048}}, ""), HasSubstr("#define tile 2\n"));
}

TEST(BestsHeaderTest, LeavesOutAConfigThatIsWrongElsewhereInItsArchitecture) {
  BestSet set = {{BestOn("sm_80", 64, {{"tile", 4}})}, {v1::KernelRules()}};
  set.rules[0].set_kernel_hash("k1:a");
  v1::Evidence& evidence = *set.rules[0].add_evidence();
  *evidence.mutable_config() = set.bests[0].config();
  *evidence.mutable_workload() = set.bests[0].workload();
  evidence.set_device(set.bests[0].target().device());
  evidence.set_toolkit("nvrtc 12.4");
  EXPECT_THAT([&] { (void)BestsHeader(set, {{"n", 64}}, ""); },
              ThrowsMessage<Error>(HasSubstr("nvrtc 12.4, which a header cannot tell")));
  const auto is_new = [](const auto& /*device*/, const auto& kit) { return kit == "nvrtc 13.0"; };
  EXPECT_THAT(BestsHeader(set, {{"n", 64}}, "", is_new), HasSubstr("#define tile 4\n"));
}

TEST(BestsHeaderTest, ValuesArriveExactly) {
  const Values config = {{"tile", 1},
                         {"T", "unsigned int"},
                         {"eps", 0.1 + 0.2},
                         {"hidden", true},
                         {"low", std::numeric_limits<std::int64_t>::min()},
                         {"text", R"("a\n%d")"}};
  EXPECT_EQ(PrintedWith(BestsHeader({{BestOn("sm_80", 1, config)}}, {{"n", 1}}, ""),
                        R"("%d %d %d %lld %s", (T)-1 > 0, eps == 0.1 + 0.2,
                           TUNEFLEET_my_scale_hidden, tunefleet_my_scale_low("sm_80", 0),
                           tunefleet_my_scale_text("sm_80", ""))",
                        {"-DTUNEFLEET_ARCH_sm_80", "-Dhidden=taken"}),
            R"(1 1 1 -9223372036854775808 "a\n%d")");
}

TEST(BestsJsonTest, KeepsAllThatALookupUses) {
  v1::Best best = BestOn("sm_80", std::numeric_limits<std::int64_t>::max(),
                         {{"tile", 1}, {"whole", 2.0}, {"on", true}, {"T", "\"\\é"}});
  best.mutable_target()->clear_kind();
  best.set_time_ms(0.1);
  best.set_id(7);
  best.set_series_id(3);
  best.set_shared(true);
  best.set_precedence(-1024);
  best.mutable_failed_neighbour()->set_status(v1::TRIAL_STATUS_CRASHED);
  *best.mutable_failed_neighbour()->mutable_workload() = ToProto(Values{{"n", 7}});
  best.set_verified(v1::VERIFICATION_REFERENCE);
  (*best.mutable_target()->mutable_limits())["max_threads"].set_int_value(1024);
  const std::vector<v1::Best> read = BestsFromJson(BestsToJson({{best}})).bests;
  ASSERT_EQ(read.size(), 1);
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(read[0], best))
      << read[0].DebugString();
}

TEST(BestsJsonTest, LeavesOutABestWhoseRulesItDoesNotKnow) {
  std::string text = BestsToJson({{BestOn("sm_80", 1, {{"tile", 1}})}});
  text.replace(text.find("constraints"), 3, "new");
  EXPECT_TRUE(BestsFromJson(text).bests.empty());

  BestSet set = {{BestOn("sm_80", 1, {{"tile", 1}})}, {v1::KernelRules()}};
  set.rules[0].set_kernel_hash("k1:a");
  set.rules[0].add_evidence()->set_device("card");
  text = BestsToJson(set);
  EXPECT_EQ(BestsFromJson(text).bests.size(), 1);
  text.replace(text.find("evidence"), 3, "new");
  EXPECT_TRUE(BestsFromJson(text).bests.empty());
}

TEST(BestsJsonTest, SaysWhatIsWrong) {
  const std::string head = R"({"format": "tunefleet-bests", "version": )";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "not JSON"},
           {"[]", "not a file of bests"},
           {std::string(100'000, '['), "nested too deeply"},
           {head + R"(1, "bests": [], "rules": [{}]})", R"(rules[0]: "kernel_hash" must be)"},
           {head + R"(2, "bests": []})", "only version 1"},
           {head + R"(1, "bests": [{"kernel_hash": 1}]})", R"(bests[0]: "kernel_hash" must be)"}}) {
    const std::string& json = text;
    EXPECT_THAT([&] { (void)BestsFromJson(json); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace tunefleet::client
