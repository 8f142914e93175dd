#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "tests/conformance/subject.h"

namespace tunefleet::agent {
namespace {

using testing::ElementsAre;
using testing::Optional;

class HipBackend : public SubjectTest {};

TEST_P(HipBackend, RunsATemplateInANamespaceWithHalves) {
  const std::string entry = "my::scale<float, 3>";
  Program& program = bench.Load(R"(
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
namespace my {
template <typename T, int factor>
__global__ void scale(T* out, const __half* in, __half offset) {
  out[threadIdx.x] = factor * __half2float(in[threadIdx.x]) + __half2float(offset);
}
})",
                                entry);
  const Argument out = bench.Upload(std::vector{0.F, 0.F});
  const Argument in = bench.Upload(std::vector<std::uint16_t>{0x3e00, 0xc000});  // 1.5, -2
  const Argument one = Scalar<std::uint16_t>(0x3c00, {NumberType::Kind::kFloat, 2});
  RunOnce(program, {entry, Blocks(1, 2), 0, {out, in, one}});
  EXPECT_THAT(Download<float>(out), ElementsAre(5.5, -5));
}

TEST_P(HipBackend, TellsRegistersAndSpills) {
  // A larger block leaves each thread fewer registers.
  const auto compiled_for = [&](const std::string& threads) {
    return bench.Compile({.source = R"(
__global__ void __launch_bounds__(THREADS) k(volatile float* x) {
  float kept[200];
#pragma unroll
  for (int i = 0; i < 200; ++i) kept[i] = x[i];
#pragma unroll
  for (int i = 0; i < 200; ++i) x[i] = kept[199 - i];
})",
                          .options = {"-DTHREADS=" + threads},
                          .entries = {"k"}});
  };
  const KernelInfo greedy = compiled_for("64").kernels.at(0);
  EXPECT_THAT(greedy.registers, Optional(testing::Ge(200)));
  EXPECT_THAT(greedy.spill_bytes, Optional(0));
  const KernelInfo modest = compiled_for("1024").kernels.at(0);
  EXPECT_THAT(modest.registers, Optional(testing::Lt(200)));
  EXPECT_THAT(modest.spill_bytes, Optional(testing::Gt(0)));
}

TEST_P(HipBackend, TellsParametersTypesWithoutAMangledName) {
  Program& program = bench.Load(R"(
#include <hip/hip_fp16.h>
struct Wrapped { float* numbers; };
extern "C" __global__ void k(const __half* __restrict__ a, long long* b, Wrapped c) {})",
                                "k");
  const Argument halves =
      bench.Upload(std::vector<std::uint16_t>(1), {NumberType::Kind::kFloat, 2});
  const Argument longs = bench.Upload(std::vector<std::int64_t>(1));
  const Argument floats = bench.Upload(std::vector{0.F});
  const auto with = [&](const std::vector<Argument>& arguments) {
    return [&program, arguments] { return Prepare(program, {"k", {}, 0, arguments}); };
  };
  EXPECT_THAT(with({floats, longs, floats}), IsRefused("takes a pointer to 16-bit floats"));
  EXPECT_THAT(with({halves, bench.Upload(std::vector{0}), floats}),
              IsRefused("to 64-bit integers"));
  EXPECT_THAT(with({halves, longs, floats}), IsRefused("takes a value of 8 bytes"));
}

TEST_P(HipBackend, RefusesWhatOnlyCudaHas) {
  Program& program = bench.Load("__global__ void k(unsigned long long handle) {}", "k");
  Argument texture = bench.Upload(std::vector{0.F});
  texture.kind = Argument::Kind::kTexture;
  EXPECT_THAT([&] { return Prepare(program, {"k", {}, 0, {texture}}); }, IsRefused("no textures"));
  const Step in_clusters{"k", Blocks(2, 1), 0, {Scalar<std::uint64_t>(0)}, Dim3{2, 1, 1}};
  EXPECT_THAT([&] { return Prepare(program, in_clusters); }, IsRefused("HIP has no clusters"));
}

TEST_P(HipBackend, RefusesMoreThreadsThanAnAxisCanCount) {
  Program& program = bench.Load("__global__ void k() {}", "k");
  EXPECT_THAT([&] { return Prepare(program, {"k", Blocks(1 << 30, 4)}); },
              IsRefused("4294967296 threads in x"));
}

TEST_P(HipBackend, TimesAKernelOfKnownLength) {
  // That clock ticks at 100 MHz, and on some cards at 25 MHz.
  Program& program = bench.Load(
      "__global__ void wait() { for (auto t = wall_clock64(); wall_clock64() - t < 200000;) {} }",
      "wait");
  const auto launch = Prepare(program, {"wait"});
  double least_ms = 1e9;
  for (int i = 0; i < 3; ++i) least_ms = std::min(least_ms, launch->Run({}).count());
  EXPECT_THAT(least_ms, testing::AnyOf(testing::DoubleNear(2, 0.1), testing::DoubleNear(8, 0.4)));
}

TEST_P(HipBackend, HasTheNameAndTheLockOfTheSameCardUnderOpenCl) {
  std::vector<Device> others = DiscoverDevices({.backend = "opencl"}).devices;
  std::erase_if(others, [](const Device& other) { return !other.toolkit.starts_with("amd "); });
  if (others.empty()) GTEST_SKIP() << "AMD's OpenCL is not installed";
  EXPECT_THAT(others,
              testing::Contains(testing::AllOf(testing::Field(&Device::uuid, device().uuid),
                                               testing::Field(&Device::name, device().name))));
}

class HipFaults : public testing::TestWithParam<Subject> {};

// ROCm 6 ends the process. Later releases may return an error.
TEST_P(HipFaults, DoesNotOutliveAnIllegalAccessUnpoisoned) {
  const auto provoke = [] {
    Workbench bench(GetParam().device, GetParam().language);
    Program& program = bench.Load("__global__ void k(int* x) { x[1LL << 40] = 1; }", "k");
    const Step step{"k", {}, 0, {bench.Upload(std::vector{0})}};
    if (testing::Value([&] { return RunOnce(program, step); },
                       Fails(DeviceError::Kind::kPoisoned, "the kernel failed"))) {
      std::abort();
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(provoke(), testing::KilledBySignal(SIGABRT), "");
}

TUNEFLEET_RUN_IF(HipBackend, language.backend == "hip");
TUNEFLEET_RUN_IF(HipFaults, language.backend == "hip");

}  // namespace
}  // namespace tunefleet::agent
