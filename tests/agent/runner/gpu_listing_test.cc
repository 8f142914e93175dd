// How the doubles' cards are found, and OpenCL kernels on them.

#include "agent/runner/device_listing.h"
#include "tests/agent/runner/doubles.h"

namespace tunefleet::agent {
namespace {

std::vector<std::string> UuidsOf(WorkerOptions options, const std::string& backend) {
  const TempDir scratch;
  options.scratch = scratch.path();
  std::vector<std::string> uuids;
  for (const Device& device : ListDevices(options, {.backend = backend}).devices) {
    if (device.toolkit.starts_with("nvcc ")) {
      EXPECT_EQ(device.uuid, uuids.at(device.index));
      continue;
    }
    EXPECT_EQ(device.index, std::ssize(uuids));
    uuids.push_back(device.uuid);
  }
  return uuids;
}

TEST_F(Gpu, EveryMigInstanceIsFoundUnlessItIsHidden) {
  using testing::StartsWith;
  options_.confinement.environment.emplace();
  Steer("CARDS", "t4,a100/3");
  const std::vector<std::string> all = UuidsOf(options_, "cuda");
  ASSERT_THAT(all, testing::ElementsAre(StartsWith("GPU-"), StartsWith("MIG-"), StartsWith("MIG-"),
                                        StartsWith("MIG-")));
  options_.confinement.environment = {{"CUDA_VISIBLE_DEVICES", all[3] + "," + all[1]}};
  EXPECT_THAT(UuidsOf(options_, "cuda"), testing::ElementsAre(all[3], all[1]));
  options_.confinement.environment->at("CUDA_VISIBLE_DEVICES") = "1,-1,0";
  EXPECT_THAT(UuidsOf(options_, "cuda"), testing::ElementsAre(all[1], all[2], all[3]));
}

TEST_F(OnDoubles, AnAmdCardKeepsItsNameWhicheverCardsAreShown) {
  UseOpenClGpus("amd");
  const std::vector<std::string> both = UuidsOf(options_, "opencl");
  ASSERT_EQ(both.size(), 2);
  EXPECT_NE(both[0], both[1]);
  options_.environment["ROCR_VISIBLE_DEVICES"] = "1";
  EXPECT_THAT(UuidsOf(options_, "opencl"), testing::ElementsAre(both[1]));

  options_.environment.erase("ROCR_VISIBLE_DEVICES");
  Steer("BUS_STEP", "0");
  EXPECT_THAT(UuidsOf(options_, "opencl"), testing::ElementsAre(both[0], testing::Ne(both[0])));
}

JobFiles OpenClJob(const std::string& attribute, const std::string& kib) {
  return {{"k.cl", "kernel " + attribute + R"( void k(global float* y, global char* big) {
        y[get_global_id(0)] = 1;
      })"},
          {"job.yaml", R"(
kernel: {file: k.cl, entry: k}
parameters: {v: [256, 512, 1024]}
launch: {block: [v], threads: [1024]}
arguments:
  - {name: y, type: float32, size: 1024, access: write}
  - {name: big, type: int8, access: scratch, size: 1024 * )" +
                           kib + " + v}"}};
}

TEST_F(OnDoubles, AnAmdCardTakesLargeBlocksOfAKernelThatNamesThem) {
  UseOpenClGpus("amd");
  Steer("MEMORY_MIB", "16");
  Tuning named(OpenClJob("__attribute__((reqd_work_group_size(v, 1, 1)))", "1"), options_);
  EXPECT_EQ(named.device().limits.at("max_threads"), Value(std::int64_t{1024}));
  EXPECT_THAT(named.Try(V(1024)), RanWell());
  EXPECT_THAT(Tuning(OpenClJob("", "1"), options_).Try(V(512)),
              Ends("launch_error", "give it __attribute__..reqd_work_group_size"));
}

TEST_F(OnDoubles, OpenClCompilesAndTimesOnASmallExclusiveCard) {
  UseOpenClGpus("nvidia");
  Steer("EXCLUSIVE", "1");
  Steer("MEMORY_MIB", "16");
  Tuning tuning(OpenClJob("", "9000"), options_);
  EXPECT_THAT(tuning.Try(V(256)), RanWell());
  EXPECT_THAT(tuning.Try(V(1024)), RanWell());
  EXPECT_THAT(tuning.Final({V(256), V(1024)}, std::chrono::milliseconds(100)),
              testing::Each(RanWell()));
}

}  // namespace
}  // namespace tunefleet::agent
