#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "agent/backends/sensors.h"
#include "tests/conformance/subject.h"

namespace tunefleet::agent {
namespace {

using testing::ElementsAre;
using testing::Optional;

class CudaBackend : public SubjectTest {};

// It opens no context, since a card in exclusive mode would then be closed to its children.
class CudaFaults : public testing::TestWithParam<Subject> {
 protected:
  // Ends the process, with 0 if the fault poisons the context for good.
  [[noreturn]] static void Provoke(const std::string& statement) {
    Workbench bench(GetParam().device, GetParam().language);
    const Argument x = bench.Upload(std::vector{0, 0});
    Program& program = bench.Load("__global__ void k(int* x) { " + statement + "; }", "k");
    try {
      RunOnce(program, {"k", {}, 0, {x}});
    } catch (const DeviceError& error) {
      std::fputs(error.what(), stderr);
      const bool lasts = testing::Value([&] { return Download<int>(x); },
                                        Fails(DeviceError::Kind::kPoisoned, "the kernel failed"));
      std::_Exit(lasts && error.kind() == DeviceError::Kind::kPoisoned ? 0 : 1);
    }
    std::_Exit(2);
  }
};

TEST_P(CudaBackend, RunsATemplateInANamespaceWithCub) {
  const Compilation probe =
      bench.Compile({.source = "#if !__has_include(<cub/version.cuh>)\n#error no CUB\n#endif\n"
                               "__global__ void k() {}",
                     .entries = {"k"}});
  if (probe.log.find("no CUB") != std::string::npos) GTEST_SKIP() << "the toolkit has no CUB";
  const std::string entry = "my::total<long long, 96>";
  Program& program = bench.Load(R"(
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
namespace my {
template <typename T, int block_size>
__global__ void total(T* out, const T* in) {
  __shared__ typename cub::BlockScan<T, block_size>::TempStorage scan;
  __shared__ typename cub::BlockReduce<int, block_size>::TempStorage reduce;
  T value = in[threadIdx.x];
  cub::BlockScan<T, block_size>(scan).InclusiveSum(value, value);
  int sum = cub::BlockReduce<int, block_size>(reduce).Sum(static_cast<int>(value));
  if (threadIdx.x == 0) *out = sum;
}
})",
                                entry);
  const Argument out = bench.Upload(std::vector<std::int64_t>(1));
  RunOnce(program,
          {entry, Blocks(1, 96), 0, {out, bench.Upload(std::vector<std::int64_t>(96, 1))}});
  EXPECT_THAT(Download<std::int64_t>(out), ElementsAre(96 * 97 / 2));
}

TEST_P(CudaBackend, PassesHalvesAndComplexNumbers) {
  using Kind = NumberType::Kind;
  Program& program = bench.Load(R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
extern "C" __global__ void k(__half* h, __half a, __nv_bfloat16 b, float* f, double2 z) {
  h[0] = a;
  h[1] = __float2half(__half2float(h[1]) + __bfloat162float(b));
  *f = z.x - z.y;
})",
                                "k");
  const Argument h = bench.Upload(std::vector<std::uint16_t>{0, 0x3e00});  // 1.5
  const Argument f = bench.Upload(std::vector{0.F});
  RunOnce(program, {"k",
                    {},
                    0,
                    {h, Scalar<std::uint16_t>(0x8001, {Kind::kFloat, 2}),
                     Scalar<std::uint16_t>(0x4000, {Kind::kBfloat, 2}),  // 2
                     f, Scalar(std::array{5.0, 1.5}, {Kind::kComplex, 16})}});
  EXPECT_THAT(Download<std::uint16_t>(h), ElementsAre(0x8001, 0x4300));
  EXPECT_THAT(Download<float>(f), ElementsAre(3.5));
}

TEST_P(CudaBackend, FetchesDoublesFromATextureAsPairs) {
  Program& program = bench.Load(R"(
__global__ void k(double* out, cudaTextureObject_t in) {
  int2 parts = tex1Dfetch<int2>(in, 1);
  *out = __hiloint2double(parts.y, parts.x);
})",
                                "k");
  Argument in = bench.Upload(std::vector{1.0, 0.1});
  in.kind = Argument::Kind::kTexture;
  const Argument out = bench.Upload(std::vector{0.0});
  RunOnce(program, {"k", {}, 0, {out, in}});
  EXPECT_THAT(Download<double>(out), ElementsAre(0.1));
}

TEST_P(CudaBackend, TellsRegistersAndSpillsAndRefusesBlocksThatLackRegisters) {
  CompileRequest request{.source = R"(
__global__ void k(volatile float* x) {
  float kept[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) kept[i] = x[i];
#pragma unroll
  for (int i = 0; i < 96; ++i) x[i] = kept[95 - i];
})",
                         .entries = {"k"}};
  const Step step{"k", Blocks(1, 1024), 0, {bench.Upload(std::vector<float>(96))}};
  Program& greedy = bench.Load(request);
  EXPECT_THAT(greedy.kernels()[0].registers, Optional(testing::Gt(96)));
  EXPECT_THAT(greedy.kernels()[0].spill_bytes, Optional(0));
  EXPECT_THAT([&] { return Prepare(greedy, step); }, IsRefused("registers"));

  request.options = {"--maxrregcount=32"};
  Program& modest = bench.Load(request);
  EXPECT_THAT(modest.kernels()[0].registers, Optional(testing::Le(32)));
  EXPECT_THAT(modest.kernels()[0].spill_bytes, Optional(testing::Gt(0)));
  EXPECT_NO_THROW(RunOnce(modest, step));
}

TEST_P(CudaBackend, TimesAKernelOfKnownLength) {
  Program& program = bench.Load(R"(
__device__ long long Now() {
  long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}
__global__ void wait() { for (long long start = Now(); Now() - start < 2000000;) {} })",
                                "wait");
  const auto launch = Prepare(program, {"wait"});
  double least_ms = 1e9;
  for (int i = 0; i < 10; ++i) least_ms = std::min(least_ms, launch->Run({true}).count());
  EXPECT_NEAR(least_ms, 2, 0.1);
}

TEST_P(CudaBackend, ReadsPlausibleSensors) {
  const std::unique_ptr<Sensors> sensors = OpenSensors(device());
  ASSERT_NE(sensors, nullptr) << "NVML does not know " << device().uuid;
  const auto absent_or_within = [](double least, double most) {
    return testing::AnyOf(std::nullopt,
                          Optional(testing::AllOf(testing::Ge(least), testing::Le(most))));
  };
  EXPECT_THAT(sensors->DefaultSmClockMhz(),
              Optional(testing::AllOf(testing::Gt(300), testing::Lt(5000))));
  EXPECT_THAT(sensors->SmClockMhz(), absent_or_within(100, 5000));
  EXPECT_THAT(sensors->MemoryClockMhz(), absent_or_within(100, 30000));
  EXPECT_THAT(sensors->PowerW(), absent_or_within(1, 3000));
  EXPECT_THAT(sensors->PowerLimitW(), absent_or_within(10, 3000));
  EXPECT_THAT(sensors->TemperatureC(), absent_or_within(1, 120));
}

TEST_P(CudaFaults, ReportsAFaultAsPoisonThatLasts) {
  const auto poisoned = testing::ExitedWithCode(0);
  EXPECT_EXIT(Provoke("x[1LL << 40] = 1"), poisoned, "CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_EXIT(Provoke("*(volatile int*)((char*)x + *x + 1) = 1"), poisoned,
              "CUDA_ERROR_MISALIGNED_ADDRESS");
  EXPECT_EXIT(Provoke("assert(*x == 1)"), poisoned, "CUDA_ERROR_ASSERT");
  EXPECT_EXIT(Provoke("__trap()"), poisoned, "the kernel failed on the GPU");
}

TUNEFLEET_RUN_IF(CudaBackend, language.backend == "cuda");
TUNEFLEET_RUN_IF(CudaFaults, language.backend == "cuda");

class CudaAndHip : public SubjectTest {};

TEST_P(CudaAndHip, FillsConstantMemory) {
  Program& program = bench.Load({.source = R"(
namespace filter { __constant__ int taps[3]; }
__constant__ int unused;
__global__ void k(int* out) { out[threadIdx.x] = filter::taps[threadIdx.x]; })",
                                 .entries = {"k"},
                                 .symbols = {"filter::taps", "unused"}});
  const std::vector taps = {7, 8, 9, 10};
  program.WriteSymbol("filter::taps", std::as_bytes(std::span(taps).first(3)), /*is_whole=*/true);
  program.WriteSymbol("unused", std::as_bytes(std::span(taps).first(1)), /*is_whole=*/false);
  EXPECT_THAT(
      [&] {
        program.WriteSymbol("filter::taps", std::as_bytes(std::span(taps)), /*is_whole=*/false);
      },
      IsRefused("holds 12 bytes, but its argument has 16"));
  const Argument out = bench.Upload(std::vector<int>(3));
  RunOnce(program, {"k", Blocks(1, 3), 0, {out}});
  EXPECT_THAT(Download<int>(out), ElementsAre(7, 8, 9));
}

TEST_P(CudaAndHip, GivesABlockAllTheSharedMemoryThatTheCardHas) {
  Program& program = bench.Load(R"(
__global__ void k(int* out, int last) {
  __shared__ volatile int fixed[256];
  extern __shared__ volatile int dynamic[];
  fixed[last % 256] = 2;
  dynamic[last] = 3;
  *out = fixed[last % 256] * dynamic[last];
})",
                                "k");
  const Argument out = bench.Upload(std::vector{0});
  const auto step = [&](std::size_t bytes) {
    return Step{"k", {}, bytes, {out, Scalar(static_cast<int>(bytes / 4 - 1))}};
  };
  const std::size_t most = Limit("max_shared_bytes") - 1024;
  const auto large = Prepare(program, step(most));
  RunOnce(program, step(16));  // This must not lower what the other may have.
  (void)large->Run({});
  EXPECT_THAT(Download<int>(out), ElementsAre(6));
  EXPECT_THAT([&] { return Prepare(program, step(most + 4)); }, IsRefused("max_shared_bytes"));
}

TEST_P(CudaAndHip, HoldsALaunchToItsBounds) {
  Program& program = bench.Load("__global__ void __launch_bounds__(64) k() {}", "k");
  EXPECT_NO_THROW(RunOnce(program, {"k", Blocks(1, 64)}));
  EXPECT_THAT([&] { return Prepare(program, {"k", Blocks(1, 65)}); }, IsRefused("over the 64"));
}

// Printing, and a large stack, are what makes a driver wait for the card within a launch.
TEST_P(CudaAndHip, RepeatsKernelsThatNeedTheDriversHelp) {
  Program& program = bench.Load(R"(
__global__ void k(int* x) {
  volatile int stack[1024];
  stack[*x % 1024] = *x + 1;
  if (*x < 0) printf("never\n");
  *x = stack[*x % 1024];
})",
                                "k");
  const Argument x = bench.Upload(std::vector{0});
  const auto launch = Prepare(program, {"k", {}, 0, {x}});
  for (int i = 0; i < 5; ++i) (void)launch->Run({});
  EXPECT_THAT(Download<int>(x), ElementsAre(5));
}

TUNEFLEET_RUN_IF(CudaAndHip, language.backend == "cuda" || language.backend == "hip");

}  // namespace
}  // namespace tunefleet::agent
