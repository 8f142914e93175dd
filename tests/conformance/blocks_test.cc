// What backends with grids of blocks have in common.

#include <numeric>

#include "tests/conformance/subject.h"

namespace tunefleet::agent {
namespace {

using testing::ElementsAre;

class BlockBackend : public SubjectTest {};

TEST_P(BlockBackend, LaunchesInThreeDimensions) {
  Program& program = bench.Load(Portable(R"(
KERNEL place(GLOBAL int* out) {
  int x = BLOCK(x, 0) * 4 + THREAD(x, 0), y = BLOCK(y, 1) * 3 + THREAD(y, 1);
  int at = ((BLOCK(z, 2) * 2 + THREAD(z, 2)) * 9 + y) * 8 + x;
  out[at] += at + 1;
})"),
                                "place");
  std::vector<int> expected(8 * 9 * 8);
  const Argument out = bench.Upload(expected);
  RunOnce(program, {"place", {.grid = {2, 3, 4}, .block = {4, 3, 2}}, 0, {out}});
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(Download<int>(out), expected);
}

TEST_P(BlockBackend, SharesMemoryWithinABlockAndTellsHowMuch) {
  Program& program = bench.Load(Portable(R"(
KERNEL sum(GLOBAL int* out, GLOBAL const int* in) {
  LOCAL int part[64];
  int me = THREAD(x, 0);
  part[me] = in[BLOCK(x, 0) * 64 + me];
  for (int width = 32; width > 0; width /= 2) {
    BARRIER;
    if (me < width) part[me] += part[me + width];
  }
  if (me == 0) out[BLOCK(x, 0)] = part[0];
})"),
                                "sum");
  EXPECT_THAT(program.kernels().at(0).shared_bytes, testing::Optional(testing::Ge(256)));
  std::vector<int> in(128);
  std::iota(in.begin(), in.end(), 0);
  const Argument out = bench.Upload(std::vector{0, 0});
  RunOnce(program, {"sum", Blocks(2, 64), 0, {out, bench.Upload(in)}});
  EXPECT_THAT(Download<int>(out), ElementsAre(2016, 6112));
}

TEST_P(BlockBackend, RefusesShapesBeyondTheDeviceAndStaysUsable) {
  Program& program = bench.Load(Portable("KERNEL put(GLOBAL int* x) { *x = 5; }"), "put");
  const Argument x = bench.Upload(std::vector{0});
  const auto with = [&](Geometry geometry) {
    return [&, geometry] { return RunOnce(program, {"put", geometry, 0, {x}}); };
  };
  const std::uint64_t widest = Limit("max_block_x");
  EXPECT_THAT(with(Blocks(1, widest + 1)), IsRefused("device.max_block_x"));
  EXPECT_THAT(with({.block = {widest, widest, 1}}), IsRefused("device.max_"));
  EXPECT_THAT(with(Blocks(std::uint64_t{1} << 32, 1)), IsRefused("device.max_grid_x"));
  EXPECT_THAT(with(Blocks(0, 1)), IsRefused("no threads"));
  with(Blocks(1, 1))();
  EXPECT_THAT(Download<int>(x), ElementsAre(5));
}

TUNEFLEET_RUN_IF(BlockBackend, !language.is_host());

class OpenClBackend : public SubjectTest {};

TEST_P(OpenClBackend, PassesLocalAndConstantMemory) {
  Program& program = bench.Load(R"(
__kernel void mirror(__global int* out, __constant int* in, __local int* tile) {
  int me = get_local_id(0);
  tile[me] = in[me];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[me] = tile[3 - me];
})",
                                "mirror");
  const Argument out = bench.Upload(std::vector<int>(4));
  Step step{
      "mirror",
      Blocks(1, 4),
      0,
      {out, bench.Upload(std::vector{1, 2, 3, 4}), {.kind = Argument::Kind::kLocal, .bytes = 16}}};
  RunOnce(program, step);
  EXPECT_THAT(Download<int>(out), ElementsAre(4, 3, 2, 1));

  step.arguments[2].bytes = Limit("max_shared_bytes") + 1;
  EXPECT_THAT([&] { return Prepare(program, step); }, IsRefused("device.max_shared_bytes"));
  step.shared_bytes = 16;
  EXPECT_THAT([&] { return Prepare(program, step); }, IsRefused("memory: local"));
}

TEST_P(OpenClBackend, HoldsALaunchToTheRequiredBlock) {
  Program& program = bench.Load(
      "__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(__global int* x) {}", "k");
  const Argument x = bench.Upload(std::vector{0});
  EXPECT_THAT([&] { return Prepare(program, {"k", Blocks(1, 4), 0, {x}}); },
              IsRefused("reqd_work_group_size(8, 1, 1)"));
}

TUNEFLEET_RUN_IF(OpenClBackend, language.backend == "opencl");

class TextureBackend : public SubjectTest {};

TEST_P(TextureBackend, ReadsTextures) {
  const bool is_cuda = device().backend == "cuda";
  const Compilation built = bench.Compile({.source = is_cuda ? R"(
__global__ void fetch(float* out, cudaTextureObject_t a, cudaTextureObject_t b) {
  out[threadIdx.x] = tex1Dfetch<float>(a, threadIdx.x) + tex1Dfetch<short>(b, threadIdx.x);
})"
                                                             : R"(
#ifndef __IMAGE_SUPPORT__
#error no images
#endif
__kernel void fetch(__global float* out, __read_only image1d_buffer_t a,
                    __read_only image1d_buffer_t b) {
  int i = get_global_id(0);
  out[i] = read_imagef(a, i).x + read_imagei(b, i).x;
})",
                                           .entries = {"fetch"}});
  if (built.log.find("no images") != std::string::npos) GTEST_SKIP() << "it has no images";
  ASSERT_TRUE(built.ok) << built.log;
  Argument a = bench.Upload(std::vector{0.5F, 1.5F, 2.5F});
  Argument b = bench.Upload(std::vector<std::int16_t>{-300, 0, 300});
  a.kind = b.kind = Argument::Kind::kTexture;
  const Argument out = bench.Upload(std::vector<float>(3));
  RunOnce(*bench.context().Load(built.artifact), {"fetch", Blocks(1, 3), 0, {out, a, b}});
  EXPECT_THAT(Download<float>(out), ElementsAre(-299.5, 1.5, 302.5));
}

TEST_P(TextureBackend, ReadsTexturesOfTwoAndThreeDimensions) {
  const std::string for_cuda = R"(
__global__ void fetch(float* out, cudaTextureObject_t flat, cudaTextureObject_t deep) {
  out[0] = tex2D<float>(flat, 1.5f, 3.5f);
  out[1] = tex2D<float>(flat, 99, -1);
  out[2] = tex3D<int>(deep, 1, 2, 1);
})";
  const std::string for_opencl = R"(
#ifndef __IMAGE_SUPPORT__
#error no images
#endif
__constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__kernel void fetch(__global float* out, __read_only image2d_t flat, __read_only image3d_t deep) {
  out[0] = read_imagef(flat, nearest, (int2)(1, 3)).x;
  out[1] = read_imagef(flat, nearest, (int2)(99, -1)).x;
  out[2] = read_imagei(deep, nearest, (int4)(1, 2, 1, 0)).x;
})";
  const Compilation built =
      bench.Compile({.source = device().backend == "cuda" ? for_cuda : for_opencl,
                     .entries = {"fetch"},
                     .shapes = {{"fetch", {}}}});
  if (built.log.find("no images") != std::string::npos) GTEST_SKIP() << "it has no images";
  ASSERT_TRUE(built.ok) << built.log;
  std::vector<int> ramp(24);
  std::iota(ramp.begin(), ramp.end(), 0);
  Argument flat = bench.Upload(std::vector<float>(ramp.begin(), ramp.begin() + 15));
  Argument deep = bench.Upload(ramp);
  flat.kind = deep.kind = Argument::Kind::kTexture;
  flat.shape = {3, 5};
  deep.shape = {2, 3, 4};
  const Argument out = bench.Upload(std::vector<float>(3));
  const auto program = bench.context().Load(built.artifact);
  RunOnce(*program, {"fetch", {}, 0, {out, flat, deep}});
  EXPECT_THAT(Download<float>(out), ElementsAre(10, 2, 11));

  flat.shape = {3, 6};
  EXPECT_THAT([&] { return Prepare(*program, {"fetch", {}, 0, {out, flat, deep}}); },
              IsRefused("shape"));
  if (device().backend == "cuda") return;
  EXPECT_THAT([&] { return Prepare(*program, {"fetch", {}, 0, {out, deep, deep}}); },
              IsRefused("is a 3D texture"));
}

TUNEFLEET_RUN_IF(TextureBackend, language.backend == "cuda" || language.backend == "opencl");

}  // namespace
}  // namespace tunefleet::agent
