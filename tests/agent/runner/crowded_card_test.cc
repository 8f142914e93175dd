// Cards whose memory is short, or that admit one process, on the doubles of their drivers.

#include <fmt/core.h>

#include "tests/agent/runner/doubles.h"

namespace tunefleet::agent {
namespace {

using testing::Each;
using testing::ElementsAre;

// The card has 16 MiB, and its cache is flushed with 1 MiB.
class CrowdedCard : public Gpu {
 protected:
  CrowdedCard() { Steer("MEMORY_MIB", "16"); }

  // Each config has a buffer of `kib` KiB to itself, and is quicker than the one before.
  static JobFiles Job(const std::string& kib, const std::string& body = "",
                      const std::string& access = "scratch", const std::string& rest = "") {
    return {{"k.cu", R"(extern "C" __global__ void k(float* y, char* big) {)" + body +
                         "; *y = 1; __nanosleep(200000 - 20000 * v); }"},
            {"job.yaml", fmt::format(R"(
kernel: {{file: k.cu, entry: k}}
parameters: {{v: range(8)}}
launch: {{block: [1], grid: [1]}}
arguments:
  - {{name: y, type: float32, size: 1, access: write}}
  - {{name: big, type: int8, size: "({}) * 1024 + v", access: {}}}
{})",
                                     kib, access, rest)}};
  }

  // Takes 10 MiB on this card.
  static constexpr char kLargeStack[] =
      "volatile char stack[1056]; stack[threadIdx.x] = 1; *y = stack[threadIdx.x]";

  static void ExpectLastWins(const std::vector<v1::Measurement>& final) {
    EXPECT_THAT(final, Each(RanWell()));
    for (std::size_t i = 1; i < final.size(); ++i) {
      EXPECT_LT(final[i].time_ms(), final[i - 1].time_ms());
    }
  }
};

TEST_F(CrowdedCard, AFinalTimesContendersThatFitOnlyAlone) {
  Tuning tuning(Job("6000"), options_);
  for (const int v : {0, 1, 2, 3}) ASSERT_THAT(tuning.Try(V(v)), RanWell());
  const std::vector<v1::Measurement> final = tuning.Final({V(0), V(1), V(2), V(3)});
  ExpectLastWins(final);
  EXPECT_GT(final.back().sample_count(), 1);
}

TEST_F(CrowdedCard, SuchAFinalStillFindsWhoIsAtFault) {
  const char* const late_damage = "static int runs; if (v == 1 && ++runs == 2) y[1] = 0";
  Tuning tuning(Job("14500 if v == 3 else 9000", late_damage), options_);
  EXPECT_THAT(tuning.Final({V(0), V(1), V(2), V(3)}),
              ElementsAre(RanWell(), Ends("wrong_result", "past the end"), RanWell(),
                          Ends("machine_error", "OUT_OF_MEMORY")));
}

TEST_F(CrowdedCard, ALaunchGetsTheRoomOfCopiesAndOfEarlierConfigsStacks) {
  const std::string body = std::string("if constexpr (v % 2 == 0) {") + kLargeStack + ";}";
  Tuning tuning(Job("3000 if v % 2 == 0 else 12000", body, "read_write, compare: none"), options_);
  for (const int v : {0, 1, 2}) EXPECT_THAT(tuning.Try(V(v)), RanWell()) << v;
  ExpectLastWins(tuning.Final({V(0), V(1), V(2)}));
}

TEST_F(CrowdedCard, AStackThatCanNeverFitIsTheConfigsOwnFault) {
  Tuning tuning(Job("8000 if v == 1 else 1", kLargeStack), options_);
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), Ends("launch_error", "no room for the stack"));
  EXPECT_THAT(tuning.Try(V(2)), RanWell());
}

TEST_F(CrowdedCard, TheCacheGoesUnflushedOnlyForAConfigThatLeavesNoRoom) {
  Tuning tuning(Job("14000 if v == 1 else 1"), options_);
  EXPECT_NEAR(tuning.Try(V(0)).time_ms(), 0.203, 2e-4);
  EXPECT_NEAR(tuning.Try(V(1)).time_ms(), 0.182, 2e-4);
  EXPECT_NEAR(tuning.Try(V(2)).time_ms(), 0.163, 2e-4);
  ExpectLastWins(tuning.Final({V(0), V(1), V(2)}));
}

TEST_F(CrowdedCard, IdleWorkersGiveUpTheirMemory) {
  Tuning one(Job("10000"), options_);
  Tuning other(Job("1", kLargeStack), options_);
  for (const int v : {0, 1}) {
    EXPECT_THAT(one.Try(V(v)), RanWell());
    EXPECT_THAT(other.Try(V(v)), RanWell());
  }
  ExpectLastWins(one.Final({V(0), V(1)}));
}

TEST_F(CrowdedCard, WorkersTakeTurnsOnAnExclusiveCard) {
  Steer("EXCLUSIVE", "1");
  // Each of its contenders needs a worker of its own.
  JobFiles job = Job("1", "", "scratch", R"(environment: {VARIANT: "{v}"}
verify: {reference: {file: right.c, entry: right, arguments: [y]}})");
  job["right.c"] = "void right(float* y) { *y = 1; }";
  Tuning one(job, options_);
  Tuning other(Job("1"), options_);
  for (const int v : {0, 1}) {
    EXPECT_THAT(one.Try(V(v)), RanWell());
    EXPECT_THAT(other.Try(V(v)), RanWell());
  }
  ExpectLastWins(one.Final({V(0), V(1)}));

  EXPECT_THAT(other.Try(V(0)), RanWell());
  options_.lock_dir.clear();  // As a program that knows nothing of us.
  EXPECT_THAT(Tuning(Job("1"), options_).Try(V(0)), Ends("machine_error", "another process"));
}

}  // namespace
}  // namespace tunefleet::agent
