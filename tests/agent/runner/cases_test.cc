// The jobs of tests/cases, on PoCL and on the host.

#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

std::filesystem::path Case(const char* name) {
  return std::filesystem::path("tests/cases") / name / "job.yaml";
}

TEST(Cases, Faults) {
  Tuning tuning(Case("faults"));
  const auto with = [&](int fault) { return tuning.Try({{"fault", fault}, {"block", 16}}); };
  ASSERT_THAT(with(0), RanWell());
  EXPECT_THAT(with(1), Ends("compile_error", "scale.cl:7:.*planted compile error"));
  EXPECT_THAT(with(2), Ends("crashed", "the kernel crashed with .*SIGSEGV"));
  EXPECT_THAT(with(3), Ends("timeout", "did not finish within 2 s"));
  EXPECT_THAT(with(4), Ends("wrong_result", R"(^y\[0\] is [0-9.]+, but the baseline has [0-9.]+)"));
  EXPECT_THAT(with(5), Ends("wrong_result", R"(^y\[0\] was never written)"));
  EXPECT_THAT(with(6), Ends("wrong_result", R"(^y\[77\] is NaN)"));
  EXPECT_THAT(with(7), Ends("wrong_result", R"(^y was written past the end: y\[4096\])"));
  EXPECT_THAT(with(8), Ends("wrong_result", R"(^the read-only input x was changed: x\[0\])"));
  EXPECT_THAT(with(9), Ends("wrong_result", R"(^y\[4095\] was never written)"));
  EXPECT_THAT(tuning.Try({{"fault", 0}, {"block", 64}}), RanWell());
}

TEST(Cases, InPlace) {
  Tuning tuning(Case("in_place"));
  const std::vector<Values> configs = {{{"block", 8}, {"per_thread", 1}},
                                       {{"block", 32}, {"per_thread", 3}}};
  for (const Values& config : configs) EXPECT_THAT(tuning.Try(config), RanWell());
  const v1::Measurement refused = tuning.Try({{"block", 1048576}, {"per_thread", 1}});
  EXPECT_THAT(refused, Ends("launch_error", ToText(tuning.device().limits.at("max_threads"))));
  EXPECT_TRUE(refused.beyond_limits());
  EXPECT_THAT(tuning.Final(configs, std::chrono::milliseconds(200)), testing::Each(RanWell()));
}

TEST(Cases, Reduce) {
  Tuning tuning(Case("reduce"));
  EXPECT_THAT(tuning.Try({{"block", 24}, {"blocks", 4}}),
              Ends("wrong_result", "the sum of sums is .*, but the reference has"));
  const std::vector<Values> configs = {{{"block", 16}, {"blocks", 4}},
                                       {{"block", 64}, {"blocks", 32}}};
  for (const Values& config : configs) EXPECT_THAT(tuning.Try(config), RanWell());
  EXPECT_THAT(tuning.Final(configs, std::chrono::milliseconds(200)), testing::Each(RanWell()));
}

TEST(Cases, Gemm) {
  Tuning tuning(Case("gemm"));
  const Values plain = {{"block_x", 1}, {"block_y", 1}, {"rows", 1}, {"cols", 1}};
  const Values wide = {{"block_x", 4}, {"block_y", 8}, {"rows", 4}, {"cols", 16}};
  ASSERT_THAT(tuning.Try(plain), RanWell());
  ASSERT_THAT(tuning.Try(wide), RanWell());
  const auto results = tuning.Final({plain, wide});
  ASSERT_THAT(results, testing::Each(RanWell()));
  EXPECT_EQ(results[1].baseline_ms(), results[0].time_ms());
}

TEST(Cases, Planted) {
  Tuning tuning(Case("planted"));
  const auto config = [](int tile, bool unroll) {
    return Values{{"tile", tile}, {"unroll", unroll}};
  };
  for (const auto& [n, best] : {std::pair{64, 1}, {65536, 2}}) {
    tuning.SetWorkload({{"n", n}});
    const auto results = tuning.Final({config(1, false), config(4, true), config(16, true)});
    ASSERT_THAT(results, testing::Each(RanWell()));
    // Load can only lengthen a wait.
    EXPECT_GT(std::ranges::min(results[best].samples_ms()), 0.95);
    EXPECT_GT(std::ranges::min(results[3 - best].samples_ms()), 1.5);
  }
}

TEST(Cases, Header) {
  for (const char* type : {"float", "double"}) {
    Tuning tuning(Case("header"));
    tuning.SetWorkload({{"n", 100000}, {"T", type}});
    EXPECT_THAT(tuning.Try({{"chunk", 1}, {"opt", 0}}), RanWell());
    EXPECT_THAT(tuning.Try({{"chunk", 64}, {"opt", 2}}), RanWell());
  }
}

}  // namespace
}  // namespace tunefleet::agent
