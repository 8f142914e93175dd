// What is passed by value, and the launches that only some cards have.

#include <array>
#include <numeric>

#include "tests/conformance/subject.h"

namespace tunefleet::agent {
namespace {

using testing::Each;
using testing::ElementsAre;

template <typename Struct>
Argument StructOf(const Struct& value, std::vector<std::pair<std::size_t, Argument>> fields) {
  Argument whole = Scalar(value, {});
  whole.kind = Argument::Kind::kStruct;
  whole.alignment = alignof(Struct);
  for (auto& [offset, field] : fields) {
    field.field_offset = offset;
    field.alignment = field.value.empty() ? sizeof(void*) : field.type.bytes;
    whole.fields.push_back(field);
  }
  return whole;
}

Argument NullPointer() {
  return {.kind = Argument::Kind::kNullPointer, .value = std::vector<std::byte>(sizeof(void*))};
}

class ByValue : public SubjectTest {
 protected:
  Program& Load(const std::string& source) {
    return bench.Load({.source = Portable(source), .entries = {"k"}, .passes_structs = true});
  }
};

// The first travels in two kinds of register, and the second in memory.
TEST_P(ByValue, PassesStructsAndNullPointersAgainAndAgain) {
  struct Small {
    std::int8_t sign;
    float a, b;
  };
  struct Large {
    std::int32_t n;
    std::int64_t taps[3];
  };
  Program& program = Load(R"(
typedef struct { signed char sign; float a, b; } Small;
typedef struct { int n; LONG taps[3]; } Large;
KERNEL k(GLOBAL float* y, Small s, GLOBAL const float* none, Large l) {
  y[0] += s.sign * (s.a - s.b);
  y[1] += l.n + l.taps[2];
  y[2] += none == 0;
})");
  if (!program.kernels().at(0).parameters) GTEST_SKIP() << "host code's structs need libdw";
  Argument taps = Scalar(std::array<std::int64_t, 3>{1, 2, 30}, TypeOf<std::int64_t>());
  taps.kind = Argument::Kind::kNumbers;
  const Argument small =
      StructOf(Small{}, {{0, Scalar<std::int8_t>(-1)}, {4, Scalar(5.F)}, {8, Scalar(2.F)}});
  const Argument large = StructOf(Large{}, {{0, Scalar(4)}, {8, taps}});
  const Argument y = bench.Upload(std::vector<float>(3));
  const auto launch = Prepare(program, {"k", {}, 0, {y, small, NullPointer(), large}});
  for (int run = 0; run < 3; ++run) (void)launch->Run({});
  EXPECT_THAT(Download<float>(y), ElementsAre(-9, 102, 3));

  const auto with = [&](const Argument& second) {
    return [&, second] { return Prepare(program, {"k", {}, 0, {y, second, y, large}}); };
  };
  EXPECT_THAT(with(y), IsRefused("is a buffer of 32-bit floats, but \"k\" takes a value of 12"));
  EXPECT_THAT(with(large), IsRefused("is a struct of 32 bytes"));
}

TEST_P(ByValue, PassesBuffersInsideAStruct) {
  struct Pair {
    float* y;
    const float* x;
  };
  if (!LanguageNamed(GetParam().language).has_pointers_in_structs)
    GTEST_SKIP() << "no such pointers";
  Program& program = Load(R"(
typedef struct { float* y; const float* x; } Pair;
KERNEL k(Pair p) { p.y[1] = 2 * p.x[0]; })");
  if (!program.kernels().at(0).parameters) GTEST_SKIP() << "host code's structs need libdw";
  const Argument y = bench.Upload(std::vector<float>(2));
  RunOnce(program, {"k", {}, 0, {StructOf(Pair{}, {{0, y}, {8, bench.Upload(std::vector{4.F})}})}});
  EXPECT_THAT(Download<float>(y), ElementsAre(0, 8));
}

TEST_P(ByValue, PassesAVector) {
  const std::string own =
      device().backend == "host" ? "typedef struct { float x, y, z, w; } float4;" : "";
  Program& program = Load(own + "KERNEL k(GLOBAL float* y, float4 v) { *y = v.w - v.x; }");
  Argument vector = Scalar(std::array{1.F, 2.F, 3.F, 8.F}, TypeOf<float>());
  vector.kind = Argument::Kind::kNumbers;
  const Argument y = bench.Upload(std::vector{0.F});
  RunOnce(program, {"k", {}, 0, {y, vector}});
  EXPECT_THAT(Download<float>(y), ElementsAre(7));
}

TUNEFLEET_RUN_IF(ByValue, true);

class CudaLaunches : public SubjectTest {
 protected:
  // The double of the driver runs blocks one by one, and has no asynchronous copies.
  static bool IsDouble() { return device().name.find("Double") != std::string::npos; }
  static bool IsHopperOrLater() { return Limit("compute_capability") >= 90; }

  static Step InClusters(std::uint64_t blocks, std::uint64_t cluster, const Argument& out) {
    return {"k", Blocks(blocks, 1), 0, {out}, Dim3{cluster, 1, 1}};
  }
};

TEST_P(CudaLaunches, FormsClustersUpToTheDevicesLimit) {
  Program& program = bench.Load(R"(
__global__ void k(int* out) {
  int width = 1;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(width));
#endif
  out[blockIdx.x] = width;
})",
                                "k");
  const Argument out = bench.Upload(std::vector<int>(32));
  // A MIG instance may have too few SMs for the largest.
  const std::int64_t most = std::min(Limit("max_cluster_blocks"), Limit("compute_units") / 4);
  for (std::int64_t cluster = 1; cluster <= most; cluster *= 2) {
    RunOnce(program, InClusters(32, cluster, out));
    EXPECT_THAT(Download<int>(out), Each(cluster));
  }
  EXPECT_THAT([&] { RunOnce(program, InClusters(32, 32, out)); },
              IsRefused("device.max_cluster_blocks"));
  EXPECT_THAT([&] { RunOnce(program, InClusters(31, 2, out)); }, IsRefused("do not divide"));
}

TEST_P(CudaLaunches, KeepsTheClusterThatAKernelDeclares) {
  if (!IsHopperOrLater()) GTEST_SKIP() << "clusters need sm_90";
  Program& program = bench.Load(R"(
__global__ void __cluster_dims__(2, 1, 1) k(int* out) {
  asm("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(out[blockIdx.x]));
})",
                                "k");
  const Argument out = bench.Upload(std::vector<int>(4));
  RunOnce(program, {"k", Blocks(4, 1), 0, {out}});
  EXPECT_THAT(Download<int>(out), Each(2));
  EXPECT_THAT([&] { RunOnce(program, InClusters(4, 4, out)); }, IsRefused("declares 2 x 1 x 1"));
  EXPECT_THAT([&] { RunOnce(program, {"k", Blocks(3, 1), 0, {out}}); }, IsRefused("do not divide"));
}

TEST_P(CudaLaunches, FetchesATileThroughATensorMap) {
  if (!IsHopperOrLater()) GTEST_SKIP() << "tensor maps need sm_90";
  Program& program = bench.Load(R"ptx(
struct alignas(64) Map { char bytes[128]; };
__global__ void k(int* out, const __grid_constant__ Map map) {
  __shared__ alignas(128) int tile[8];
  __shared__ unsigned long long arrived;
  const unsigned to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrived);
  asm volatile(R"({
    .reg .pred done;
    mbarrier.init.shared.b64 [%1], 1;
    fence.proxy.async;
    mbarrier.arrive.expect_tx.shared.b64 _, [%1], 32;
    cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
        [%0], [%2, {%3, %4}], [%1];
  again:
    mbarrier.try_wait.parity.shared.b64 done, [%1], 0;
    @!done bra again;
  })" :: "r"(to), "r"(barrier), "l"(&map), "r"(4), "r"(1) : "memory");
  for (int i = 0; i < 8; ++i) out[i] = tile[i];
})ptx",
                                "k");
  std::vector<int> numbers(36);
  std::iota(numbers.begin(), numbers.end(), 0);
  Argument map = bench.Upload(numbers);
  map.kind = Argument::Kind::kTensorMap;
  map.shape = {7, 3};
  map.stride_bytes = {12 * sizeof(int)};
  map.box = {4, 2};
  const Argument out = bench.Upload(std::vector<int>(8));
  const auto launch = Prepare(program, {"k", {}, 0, {out, map}});
  map.box = {3, 2};
  EXPECT_THAT([&] { RunOnce(program, {"k", {}, 0, {out, map}}); }, IsRefused("no such tensor map"));
  if (IsDouble()) return;
  (void)launch->Run({});
  EXPECT_THAT(Download<int>(out), ElementsAre(16, 17, 18, 0, 28, 29, 30, 0));
}

TEST_P(CudaLaunches, PassesEightBitFloats) {
  using Kind = NumberType::Kind;
  Program& program = bench.Load(R"(
#include <cuda_fp8.h>
__global__ void k(unsigned char* out, const __nv_fp8_e4m3* a, __nv_fp8_e5m2 b) {
  out[0] = a->__x;
  out[1] = b.__x;
})",
                                "k");
  const Argument out = bench.Upload(std::vector<std::uint8_t>(2));
  Argument a = bench.Upload(std::vector<std::uint8_t>{0x7e}, {Kind::kE4M3, 1});
  const Argument b = Scalar<std::uint8_t>(0xfb, {Kind::kE5M2, 1});
  RunOnce(program, {"k", {}, 0, {out, a, b}});
  EXPECT_THAT(Download<std::uint8_t>(out), ElementsAre(0x7e, 0xfb));
  a.type.kind = Kind::kE5M2;
  EXPECT_THAT([&] { RunOnce(program, {"k", {}, 0, {out, a, b}}); },
              IsRefused("a buffer of float8_e5m2, but \"k\" takes a pointer to float8_e4m3"));
}

TUNEFLEET_RUN_IF(CudaLaunches, language.has_clusters);

class CooperativeLaunches : public CudaLaunches {};

TEST_P(CooperativeLaunches, LaunchesCooperativelyWhatFitsTheCardAtOnce) {
  if (Limit("max_cooperative_blocks") == 0) GTEST_SKIP() << "the card has no such launches";
  // Each block counts itself, and on a card waits for all the others.
  Program& program = bench.Load(R"(
__global__ void k(int* count, int wanted) {
  atomicAdd(count, 1);
  while (*(volatile int*)count < wanted) {}
})",
                                "k");
  const auto blocks = static_cast<int>(Limit("compute_units"));
  const Argument count = bench.Upload(std::vector{0});
  Step step{"k", Blocks(blocks, 1), 0, {count, Scalar(IsDouble() ? 0 : blocks)}, {}, true};
  RunOnce(program, step);
  EXPECT_THAT(Download<int>(count), ElementsAre(blocks));
  step.geometry = Blocks(3 * Limit("compute_units"), 1024);
  EXPECT_THAT([&] { RunOnce(program, step); }, IsRefused("that the card can run at once"));
}

TEST_P(CooperativeLaunches, SynchronizesAGridInEveryRun) {
  if (Limit("max_cooperative_blocks") == 0 || IsDouble()) GTEST_SKIP() << "blocks cannot wait here";
  Program& program = bench.Load(R"(
#ifdef __HIP__
#include <hip/hip_cooperative_groups.h>
#else
#include <cooperative_groups.h>
#endif
__global__ void k(int* count, int* seen) {
  atomicAdd(count, 1);
  cooperative_groups::this_grid().sync();
  seen[blockIdx.x] = *(volatile int*)count;
})",
                                "k");
  const Argument seen = bench.Upload(std::vector<int>(4));
  const auto launch =
      Prepare(program, {"k", Blocks(4, 1), 0, {bench.Upload(std::vector{0}), seen}, {}, true});
  for (int run = 1; run <= 2; ++run) {
    (void)launch->Run({});
    EXPECT_THAT(Download<int>(seen), Each(4 * run));
  }
}

TUNEFLEET_RUN_IF(CooperativeLaunches, language.has_cooperative_launches);

}  // namespace
}  // namespace tunefleet::agent
