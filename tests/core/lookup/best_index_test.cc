#include "core/lookup/best_index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/wire/encoding.h"
#include "core/wire/values.h"

namespace tunefleet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

v1::Target TargetNamed(const std::string& device, const std::string& toolkit = "nvrtc 13.0") {
  v1::Target target;
  target.set_device(device);
  target.set_toolkit(toolkit);
  target.set_architecture(device == "H100" ? "sm_90" : "sm_80");
  (*target.mutable_limits())["max_threads"].set_int_value(1024);
  return target;
}

v1::Best MakeBest(const Values& workload, std::int64_t tile,
                  const v1::Target& target = TargetNamed("A100")) {
  v1::Best best;
  best.set_kernel_hash("k1:a");
  best.set_job_name("scale");
  best.set_profile("time_ms");
  *best.mutable_target() = target;
  *best.mutable_workload() = ToProto(workload);
  (*best.mutable_config())["tile"].set_int_value(tile);
  v1::Usage& usage = *best.mutable_usage();
  v1::Definition& rest = *usage.add_let();
  rest.set_name("rest");
  rest.set_expression("n % tile");
  usage.add_constraints("rest == 0");
  usage.add_constraints("tile <= device.max_threads");
  usage.add_specialize()->set_name("rank");
  v1::Launch& launch = *usage.add_steps()->mutable_launch();
  launch.add_block("32");
  launch.add_threads("n // tile");
  launch.add_threads("3");
  return best;
}

v1::GetBestConfigRequest Ask(const Values& workload,
                             const v1::Target& target = TargetNamed("A100")) {
  v1::GetBestConfigRequest request;
  request.set_kernel_hash("k1:a");
  *request.mutable_target() = target;
  *request.mutable_workload() = ToProto(workload);
  return request;
}

class BestIndexTest : public ::testing::Test {
 protected:
  // "TILE MATCH", or the refusal.
  [[nodiscard]] std::string Answer(const v1::GetBestConfigRequest& request) const {
    const Lookup lookup = index.Find(request);
    if (!lookup.response) return lookup.refusal;
    return std::to_string(lookup.response->config().at("tile").int_value()) + " " +
           v1::Match_Name(lookup.response->match());
  }

  BestIndex index;
};

TEST_F(BestIndexTest, FallsBackByLogDistanceWithinTheConstraints) {
  index.Put(MakeBest({{"n", 64}}, 4));
  index.Put(MakeBest({{"n", 65536}}, 16));
  EXPECT_EQ(Answer(Ask({{"n", 64}})), "4 MATCH_EXACT");
  EXPECT_EQ(Answer(Ask({{"n", 128}})), "4 MATCH_NEAREST_WORKLOAD");
  EXPECT_EQ(Answer(Ask({{"n", 4096}})), "16 MATCH_NEAREST_WORKLOAD");
  EXPECT_EQ(Answer(Ask({{"n", 65540}})), "4 MATCH_NEAREST_WORKLOAD");
  EXPECT_THAT(Answer(Ask({{"n", 65537}})), HasSubstr(R"("rest == 0": it does not hold)"));
  EXPECT_THAT(Answer(Ask({})), HasSubstr("no value was given for n"));
  EXPECT_THAT(Answer(Ask({{"n", 65537}, {"tile", 1}, {"rest", 0}})),
              HasSubstr(R"(no workload value "rest" or "tile", only "n")"));
}

TEST_F(BestIndexTest, PrefersTheTargetThenTheDeviceThenTheArchitecture) {
  index.Put(MakeBest({{"n", 64}}, 1, TargetNamed("H100")));
  EXPECT_THAT(Answer(Ask({{"n", 64}})), HasSubstr("the nearest is for H100"));
  index.Put(MakeBest({{"n", 64}}, 2, TargetNamed("A30")));
  EXPECT_EQ(Answer(Ask({{"n", 64}})), "2 MATCH_SIMILAR_DEVICE");
  index.Put(MakeBest({{"n", 64}}, 4, TargetNamed("A100", "nvrtc 12.4")));
  EXPECT_EQ(Answer(Ask({{"n", 64}})), "4 MATCH_OTHER_TOOLKIT");
  index.Put(MakeBest({{"n", 4096}}, 8));
  EXPECT_EQ(Answer(Ask({{"n", 64}})), "8 MATCH_NEAREST_WORKLOAD");

  v1::GetBestConfigRequest request = Ask({{"n", 64}});
  request.add_accept(v1::MATCH_EXACT);
  EXPECT_FALSE(index.Find(request).response);
  request.add_accept(v1::MATCH_SIMILAR_DEVICE);
  EXPECT_EQ(Answer(request), "2 MATCH_SIMILAR_DEVICE");
}

TEST_F(BestIndexTest, ACooperativeGridMustBeKnownToFit) {
  const auto card = [](const std::string& name, int units, const char* toolkit = "nvrtc 13.0") {
    v1::Target target = TargetNamed(name, toolkit);
    (*target.mutable_limits())["compute_units"].set_int_value(units);
    return target;
  };
  v1::Best best = MakeBest({{"n", 15}}, 1, card("A100", 10));
  v1::Launch& launch = *best.mutable_usage()->mutable_steps(0)->mutable_launch();
  launch.clear_threads();
  launch.add_grid("n");
  launch.set_cooperative(true);
  index.Put(best);
  EXPECT_EQ(Answer(Ask({{"n", 15}})), "1 MATCH_EXACT");
  EXPECT_EQ(Answer(Ask({{"n", 20}})), "1 MATCH_NEAREST_WORKLOAD");
  EXPECT_THAT(Answer(Ask({{"n", 21}})), HasSubstr("21 blocks, and only 20 are known to fit"));
  EXPECT_EQ(Answer(Ask({{"n", 14}}, card("A30", 7))), "1 MATCH_SIMILAR_DEVICE");
  EXPECT_THAT(Answer(Ask({{"n", 15}}, card("A30", 7))), HasSubstr("only 14"));
  EXPECT_THAT(Answer(Ask({{"n", 15}}, TargetNamed("A30"))), HasSubstr("only 0"));
  EXPECT_EQ(Answer(Ask({{"n", 10}}, card("A100", 10, "nvrtc 12.4"))), "1 MATCH_OTHER_TOOLKIT");
  EXPECT_THAT(Answer(Ask({{"n", 15}}, card("A100", 10, "nvrtc 12.4"))), HasSubstr("only 10"));
}

TEST_F(BestIndexTest, StringsAndSpecializedValuesMustBeEqual) {
  index.Put(MakeBest({{"n", 64}, {"T", "float"}, {"rank", 2}}, 4));
  EXPECT_TRUE(index.Find(Ask({{"n", 128}, {"T", "float"}, {"rank", 2}})).response);
  EXPECT_FALSE(index.Find(Ask({{"n", 64}, {"T", "double"}, {"rank", 2}})).response);
  EXPECT_FALSE(index.Find(Ask({{"n", 64}, {"T", "float"}, {"rank", 3}})).response);
  EXPECT_FALSE(index.Find(Ask({{"n", 64}, {"T", "float"}})).response);
  EXPECT_FALSE(
      index.Find(Ask({{"n", 64}, {"T", "float"}, {"rank", 2}, {"layout", "row"}})).response);
}

TEST_F(BestIndexTest, AFlagIsNotNearToAnotherValue) {
  v1::Best best = MakeBest({{"n", 64}, {"reverse", 0}, {"mode", 1}}, 4);
  best.mutable_usage()->add_flags("mode");
  index.Put(best);
  EXPECT_TRUE(index.Find(Ask({{"n", 128}, {"reverse", 0}, {"mode", 1}})).response);
  EXPECT_FALSE(index.Find(Ask({{"n", 64}, {"reverse", 1}, {"mode", 1}})).response);
  EXPECT_FALSE(index.Find(Ask({{"n", 64}, {"reverse", 0}, {"mode", 2}})).response);
  EXPECT_THAT(Answer(Ask({{"n", 64}, {"reverse", 0}})), HasSubstr(R"("mode" has to be given)"));
}

TEST_F(BestIndexTest, EvidenceCountsWhereAFallbackDepartsFromItsOwnKey) {
  index.Put(MakeBest({{"n", 64}}, 4));
  const auto against = [&](const v1::Target& target, std::int64_t n) {
    v1::KernelRules rules;
    rules.set_kernel_hash("k1:a");
    v1::Evidence& evidence = *rules.add_evidence();
    *evidence.mutable_config() = ToProto(Values{{"tile", 4}});
    evidence.set_device(target.device());
    evidence.set_toolkit(target.toolkit());
    *evidence.mutable_workload() = ToProto(Values{{"n", n}});
    evidence.set_status(v1::TRIAL_STATUS_CRASHED);
    index.PutRules(rules);
  };
  const v1::Target old = TargetNamed("A100", "nvrtc 12.4");
  against(TargetNamed("H100"), 128);
  EXPECT_THAT(Answer(Ask({{"n", 128}})), HasSubstr("tile=4 ended as crashed on H100"));
  EXPECT_FALSE(index.Find(Ask({{"n", 128.0}})).response);
  EXPECT_THAT(Answer(Ask({{"n", 132}})), HasSubstr("failed for n=128, which is nearer"));
  EXPECT_EQ(Answer(Ask({{"n", 68}})), "4 MATCH_NEAREST_WORKLOAD");
  against(old, 8);
  EXPECT_FALSE(index.Find(Ask({{"n", 64}}, old)).response);
  EXPECT_EQ(Answer(Ask({{"n", 64}}, TargetNamed("A100", "nvrtc 11"))), "4 MATCH_OTHER_TOOLKIT");
  against(TargetNamed("A30"), 64);
  EXPECT_FALSE(index.Find(Ask({{"n", 256}}, TargetNamed("A30"))).response);
  EXPECT_EQ(Answer(Ask({{"n", 64}}, TargetNamed("A10"))), "4 MATCH_SIMILAR_DEVICE");
  EXPECT_EQ(Answer(Ask({{"n", 64}})), "4 MATCH_EXACT");
}

TEST_F(BestIndexTest, ChecksTheCallersOwnDevice) {
  index.Put(MakeBest({{"n", 64}}, 4));
  v1::Target small = TargetNamed("A30");
  (*small.mutable_limits())["max_threads"].set_int_value(16);
  EXPECT_THAT(Answer(Ask({{"n", 64}}, small)),
              HasSubstr("needs 32 where device.max_threads is 16"));
  small.clear_limits();
  EXPECT_THAT(Answer(Ask({{"n", 64}}, small)),
              HasSubstr("no value was given for device.max_threads"));
  small.set_device("A100");
  EXPECT_EQ(Answer(Ask({{"n", 128}}, small)), "4 MATCH_NEAREST_WORKLOAD");
}

TEST_F(BestIndexTest, GivesTheLaunchForTheCallersWorkload) {
  index.Put(MakeBest({{"n", 64}}, 4));
  const auto response =
      index.Find(Ask({{"n", 260}})).response.value_or(v1::GetBestConfigResponse());
  ASSERT_EQ(response.launches_size(), 1);
  EXPECT_THAT(response.launches(0).block(), ElementsAre(32, 1));
  EXPECT_THAT(response.launches(0).grid(), ElementsAre(3, 3));
  EXPECT_EQ(response.best().workload().at("n").int_value(), 64);
  v1::Best tiny = MakeBest({{"n", 64}}, 4);
  tiny.mutable_usage()->clear_constraints();
  index.Put(tiny);
  EXPECT_THAT(Answer(Ask({{"n", 3}})), HasSubstr("at least 1"));
}

TEST_F(BestIndexTest, RoundsTheGridUpToClustersThatTheDeviceHas) {
  v1::Best best = MakeBest({{"n", 64}}, 4);
  best.mutable_usage()->mutable_steps(0)->mutable_launch()->add_cluster("tile");
  index.Put(best);
  v1::GetBestConfigRequest request = Ask({{"n", 260}});
  const auto response = index.Find(request).response.value_or(v1::GetBestConfigResponse());
  EXPECT_THAT(response.launches().at(0).grid(), ElementsAre(4, 3));
  EXPECT_THAT(response.launches().at(0).cluster(), ElementsAre(4, 1));
  (*request.mutable_target()->mutable_limits())["max_cluster_blocks"].set_int_value(1);
  EXPECT_THAT(Answer(request), HasSubstr("device.max_cluster_blocks is 1"));
}

TEST_F(BestIndexTest, TheResponseHoldsAllThatWasPut) {
  v1::Best best = MakeBest({{"n", 64}}, 4);
  (*best.mutable_config())["word"].set_string_value(std::string(300, 'w'));
  (*best.mutable_metrics())["gflops"] = 9.5;
  index.Put(best);
  const auto response = index.Find(Ask({{"n", 64}})).response.value_or(v1::GetBestConfigResponse());
  best.mutable_target()->clear_limits();
  EXPECT_EQ(CanonicalBytes(response.best()), CanonicalBytes(best));
  EXPECT_EQ(FromProto(response.config()), FromProto(best.config()));
}

TEST_F(BestIndexTest, FillsInATemplatesArguments) {
  v1::Best best = MakeBest({{"n", 64}, {"T", "float"}}, 4);
  best.mutable_usage()->mutable_steps(0)->set_entry("scale<T, tile>");
  index.Put(best);
  const auto response = index.Find(Ask({{"n", 128}, {"T", "float"}})).response;
  EXPECT_EQ(response.value_or(v1::GetBestConfigResponse()).launches().at(0).entry(),
            "scale<float, 4>");
}

TEST_F(BestIndexTest, ServesOnlyExactlyWhatItCannotParse) {
  v1::Best best = MakeBest({{"n", 64}}, 4);
  best.mutable_usage()->add_constraints("from_the_future(n)");
  index.Put(best);
  EXPECT_EQ(Answer(Ask({{"n", 64}})), "4 MATCH_EXACT");
  EXPECT_THAT(Answer(Ask({{"n", 128}})), HasSubstr("unknown function"));
}

TEST_F(BestIndexTest, ResolvesNamesAndProfiles) {
  v1::Best best = MakeBest({{"n", 64}}, 4);
  best.set_profile("energy_j");
  index.Put(best);
  v1::GetBestConfigRequest request = Ask({{"n", 64}});
  request.set_job_name("scale");
  EXPECT_EQ(Answer(request), "4 MATCH_EXACT");
  index.Put(MakeBest({{"n", 64}}, 8));
  EXPECT_EQ(Answer(request), "8 MATCH_EXACT");

  // Without series, as in an older export, the newest job's.
  best.set_kernel_hash("k1:b");
  best.set_job_id(100);
  index.Put(best);
  EXPECT_EQ(Answer(request), "4 MATCH_EXACT");
  index.Erase(KeyOf(best));
  EXPECT_EQ(Answer(request), "8 MATCH_EXACT");
  request.clear_target();
  EXPECT_THROW((void)index.Find(request), Error);
}

TEST_F(BestIndexTest, ReloadsInPlace) {
  index.Put(MakeBest({{"n", 64}}, 4));
  index.Put(MakeBest({{"n", 128}}, 4));
  index.MarkAllStale();
  index.Put(MakeBest({{"n", 64}}, 8));
  EXPECT_EQ(Answer(Ask({{"n", 128}})), "4 MATCH_EXACT");
  index.EraseStale();
  EXPECT_EQ(Answer(Ask({{"n", 128}})), "8 MATCH_NEAREST_WORKLOAD");
}

TEST_F(BestIndexTest, ListsInPages) {
  for (int i = 0; i < 9; ++i) {
    v1::Best best = MakeBest({{"n", i}}, 1);
    best.set_kernel_hash("k1:" + std::to_string(i / 3));
    index.Put(best);
  }
  v1::KernelRules without_bests;
  without_bests.set_kernel_hash("k1:11");
  without_bests.add_series()->set_has_published(true);
  index.PutRules(without_bests);
  v1::ListBestsRequest request;
  request.set_page_size(2);
  request.set_include_rules(true);
  std::vector<std::int64_t> sizes;
  std::vector<std::string> kernels;
  do {
    const v1::ListBestsResponse page = index.List(request);
    for (const v1::KernelRules& rules : page.rules()) kernels.push_back(rules.kernel_hash());
    for (const v1::Best& best : page.bests()) sizes.push_back(best.workload().at("n").int_value());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(sizes, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_THAT(kernels, ElementsAre("k1:0", "k1:1", "k1:11", "k1:2"));
  EXPECT_EQ(index.List({}).bests(8).usage().constraints_size(), 2);
}

// The constraints are restated here in C++, apart from the expression language.
TEST(LookupProperty, NeverBreaksAConstraintAndFindsAConfigIfThereIsOne) {
  Random random(1);
  const auto up_to = [&](int most) { return static_cast<std::int64_t>(1 + random.Below(most)); };
  const auto any_target = [&] {
    return TargetNamed(std::array{"A100", "A30", "A10"}.at(random.Below(3)),
                       up_to(2) == 1 ? "old" : "new");
  };
  int served = 0;
  for (int round = 0; round < 200; ++round) {
    BestIndex index;
    std::vector<std::int64_t> tiles;
    for (int i = 0; i < 5; ++i) {
      tiles.push_back(up_to(60));
      index.Put(
          MakeBest({{"n", tiles.back() * up_to(4)}, {"copy", 1 + i}}, tiles.back(), any_target()));
    }
    for (int i = 0; i < 25; ++i) {
      const std::int64_t n = up_to(240);
      const std::int64_t max_threads = 31 + up_to(30);
      v1::Target target = any_target();
      (*target.mutable_limits())["max_threads"].set_int_value(max_threads);
      const auto suits = [&](std::int64_t tile) { return n % tile == 0 && tile <= max_threads; };
      const Lookup lookup = index.Find(Ask({{"n", n}, {"copy", 1 + i % 5}}, target));
      ASSERT_EQ(lookup.response.has_value(), std::ranges::any_of(tiles, suits));
      if (!lookup.response) continue;
      ASSERT_TRUE(suits(lookup.response->config().at("tile").int_value()));
      ++served;
    }
  }
  EXPECT_GT(served, 1000);
}

}  // namespace
}  // namespace tunefleet
