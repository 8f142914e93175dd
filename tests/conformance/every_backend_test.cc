#include <algorithm>
#include <chrono>
#include <numeric>

#include "platform/system/file.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/subject.h"

namespace tunefleet::agent {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kAxpy = R"(
KERNEL axpy(GLOBAL float* y, GLOBAL const float* x, float a, int n) {
  EACH(i, n) y[i] += a * x[i];
})";

class EveryBackend : public SubjectTest {};

TEST_P(EveryBackend, DescribesItsDeviceTheSameWayEachTime) {
  EXPECT_EQ(FindDevice(device().backend, device().index), device());
  for (const std::string& text :
       {device().name, device().toolkit, device().driver, device().uuid}) {
    EXPECT_NE(text, "");
  }
  for (const char* name : {"max_threads", "max_shared_bytes", "compute_units", "memory_bytes"}) {
    EXPECT_GT(Limit(name), 0) << name;
  }
}

TEST_P(EveryBackend, WritesFillsCopiesAndReadsAtAnyOffset) {
  const auto first = bench.context().Allocate(8);
  const auto second = bench.context().Allocate(8);
  first->Fill(0, 8, std::byte{9});
  first->Write(3, std::as_bytes(std::span<const char>("\1\2\3", 3)));
  second->Fill(0, 8, std::byte{0});
  second->CopyFrom(1, *first, 2, 5);
  second->Fill(7, 1, std::byte{7});
  EXPECT_THAT(Download<std::uint8_t>({.buffer = second.get(), .bytes = 8}),
              ElementsAre(0, 9, 1, 2, 3, 9, 0, 7));
}

TEST_P(EveryBackend, TakesEmptyBuffersAndRanges) {
  const auto empty = bench.context().Allocate(0);
  EXPECT_EQ(empty->size(), 0);
  empty->Write(0, {});
  empty->Read(0, {});
  empty->Fill(0, 0, std::byte{1});
  const Argument nothing = bench.Upload(std::vector<float>());
  EXPECT_NO_THROW(RunOnce(bench.Load(Portable(kAxpy), "axpy"),
                          {"axpy", Blocks(1, 4), 0, {nothing, nothing, Scalar(1.F), Scalar(0)}}));
}

TEST_P(EveryBackend, RefusesRangesOutsideABufferAndBuffersBeyondTheDevice) {
  const auto buffer = bench.context().Allocate(8);
  std::vector<std::byte> data(4);
  EXPECT_THAT([&] { buffer->Write(5, data); }, IsRefused("4 bytes at offset 5"));
  EXPECT_THAT([&] { buffer->Read(SIZE_MAX, data); }, IsRefused("buffer of 8 bytes"));
  EXPECT_THAT([&] { buffer->Fill(1, SIZE_MAX, {}); }, IsRefused("buffer of 8 bytes"));
  EXPECT_THAT([&] { return bench.context().Allocate(Limit("max_buffer_bytes") + 1); },
              IsRefused("device.max_buffer_bytes"));
}

TEST_P(EveryBackend, RunsALaunchAgainAndAgain) {
  std::vector<float> x(100);
  std::iota(x.begin(), x.end(), 0);
  const Argument y = bench.Upload(std::vector<float>(101, 1));
  const auto launch =
      Prepare(bench.Load(Portable(kAxpy), "axpy"),
              {"axpy", Blocks(4, 32), 0, {y, bench.Upload(x), Scalar(2.F), Scalar(100)}});
  for (const bool flush : {false, true, false}) EXPECT_GE(launch->Run({flush}).count(), 0);
  const std::vector<float> result = Download<float>(y);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(result[i], 1 + 6 * i) << i;
  EXPECT_EQ(result[100], 1);
}

TEST_P(EveryBackend, PassesScalarsOfEverySizeBitForBit) {
  Program& program = bench.Load(Portable(R"(
KERNEL keep(signed char a, GLOBAL LONG* out, unsigned short b, LONG c, float d, int e) {
  out[0] = a; out[1] = b; out[2] = c; out[3] = (LONG)(d * 4); out[4] = e;
})"),
                                "keep");
  const Argument out = bench.Upload(std::vector<std::int64_t>(5));
  RunOnce(program, {"keep",
                    {},
                    0,
                    {Scalar<std::int8_t>(-3), out, Scalar<std::uint16_t>(65535),
                     Scalar<std::int64_t>(INT64_MIN + 1), Scalar(-1.25F), Scalar(-7)}});
  EXPECT_THAT(Download<std::int64_t>(out), ElementsAre(-3, 65535, INT64_MIN + 1, -5, -7));
}

TEST_P(EveryBackend, RunsStepsInOrderOnSharedBuffers) {
  const std::string source = Portable(R"(
KERNEL add(GLOBAL int* x, int a) { EACH(i, 8) x[i] += a; }
KERNEL twice(GLOBAL int* x) { EACH(i, 8) x[i] *= 2; })");
  for (const bool synchronize : {false, true}) {
    Workbench own(device(), GetParam().language, {synchronize});
    Program& program = own.Load({.source = source, .entries = {"add", "twice"}});
    const Argument x = own.Upload(std::vector<int>(8, 0));
    const auto launch =
        program.Prepare(std::vector<Step>{{"add", Blocks(1, 8), 0, {x, Scalar(1)}},
                                          {"twice", Blocks(1, 8), 0, {x}},
                                          {"add", Blocks(1, 8), 0, {x, Scalar(3)}}});
    (void)launch->Run({});
    (void)launch->Run({});
    EXPECT_THAT(Download<int>(x), Each(15));
  }
}

TEST_P(EveryBackend, KeepsTwoConfigsOfOneKernelApart) {
  const auto config = [&](const std::string& value) -> Program& {
    return bench.Load({.source = Portable("KERNEL put(GLOBAL int* x) { *x = VALUE; }"),
                       .options = {"-DVALUE=" + value},
                       .entries = {"put"}});
  };
  const Argument x = bench.Upload(std::vector{0});
  const auto one = Prepare(config("1"), {"put", {}, 0, {x}});
  const auto two = Prepare(config("2"), {"put", {}, 0, {x}});
  (void)one->Run({});
  EXPECT_THAT(Download<int>(x), ElementsAre(1));
  (void)two->Run({});
  EXPECT_THAT(Download<int>(x), ElementsAre(2));
}

// The least of several runs, and a wide margin, make this hold on a busy machine.
TEST_P(EveryBackend, TimesMoreWorkAsLongerAndWithinTheWallClock) {
  Program& program = bench.Load(Portable(R"(
KERNEL churn(GLOBAL unsigned* x, int rounds) {
  unsigned a = *x;
  for (int i = 0; i < rounds; ++i) a = (a ^ (a >> 7)) * 2654435761u + 1;
  *x = a;
})"),
                                "churn");
  const auto least_ms = [&](int rounds) {
    const auto launch =
        Prepare(program, {"churn", {}, 0, {bench.Upload(std::vector{1U}), Scalar(rounds)}});
    double least = 1e9;
    for (int i = 0; i < 5; ++i) {
      const auto start = std::chrono::steady_clock::now();
      const Milliseconds time = launch->Run({});
      const Milliseconds wall = std::chrono::steady_clock::now() - start;
      EXPECT_LE(time.count(), 1.1 * wall.count() + 0.05);
      least = std::min(least, time.count());
    }
    return least;
  };
  const double long_ms = least_ms(500'000);
  EXPECT_GT(long_ms, 0.1);  // Two million dependent instructions.
  EXPECT_GT(long_ms, 3 * least_ms(1));
}

TEST_P(EveryBackend, ReportsACompileErrorWithItsLineAndCarriesOn) {
  const Compilation failed = bench.Compile(
      {.source = Portable("#define WRONG nonesuch\nKERNEL k(GLOBAL int* x) {\n*x = WRONG;\n}"),
       .entries = {"k"}});
  EXPECT_FALSE(failed.ok);
  EXPECT_THAT(failed.log, HasSubstr("nonesuch"));
  EXPECT_THAT(failed.log, testing::Not(HasSubstr("<Spelling=")));
  EXPECT_THAT(failed.log, testing::ContainsRegex(R"(:3:|\(3\)|line 3)"));
  EXPECT_NO_THROW(bench.Load(Portable(kAxpy), "axpy"));
}

TEST_P(EveryBackend, TakesAWrongEntryOrOptionForACompileError) {
  CompileRequest request{.source = Portable(kAxpy), .entries = {"saxpy"}};
  Compilation failed = bench.Compile(request);
  EXPECT_FALSE(failed.ok);
  EXPECT_THAT(failed.log, HasSubstr("saxpy"));

  request.entries = {"axpy"};
  request.options = {"-no-such-option"};
  failed = bench.Compile(request);
  EXPECT_FALSE(failed.ok);
  EXPECT_THAT(failed.log, HasSubstr("no-such-option"));
}

TEST_P(EveryBackend, FindsNestedHeadersAndNeedsThemOnlyToCompile) {
  for (const std::string step : {"1", "2"}) {  // An edited header must not come from a cache.
    Compilation built;
    {
      const TempDir folder("tunefleet a job");
      std::filesystem::create_directories(folder.path() / "src");
      std::filesystem::create_directories(folder.path() / "include/deep");
      WriteFile(folder.path() / "src/near.h", "#include <deep/far.h>\n#define VALUE (40 + STEP)\n");
      WriteFile(folder.path() / "include/deep/far.h", "#include \"step.h\"\n");
      WriteFile(folder.path() / "include/deep/step.h", "#define STEP " + step + "\n");
      built = bench.Compile(
          {.source = Portable("#include \"near.h\"\nKERNEL put(GLOBAL int* x) { *x = VALUE; }"),
           .file_name = "src/kernel",
           .folder = folder.path(),
           .include_dirs = {"include"},
           .entries = {"put"}});
    }
    ASSERT_TRUE(built.ok) << built.log;
    const Argument x = bench.Upload(std::vector{0});
    RunOnce(*bench.context().Load(built.artifact), {"put", {}, 0, {x}});
    EXPECT_THAT(Download<int>(x), ElementsAre(40 + std::stoi(step)));
  }
}

TEST_P(EveryBackend, RefusesArgumentsThatDoNotFitTheSignature) {
  Program& program = bench.Load(Portable(kAxpy), "axpy");
  if (!program.kernels().at(0).parameters && device().backend == "host") {
    GTEST_SKIP() << "host signatures are read with libdw, which is not installed";
  }
  const Argument x = bench.Upload(std::vector{1.F});
  const auto with = [&](const std::vector<Argument>& arguments) {
    return [&program, arguments] { return Prepare(program, {"axpy", {}, 0, arguments}); };
  };
  EXPECT_THAT(with({x, x, Scalar(1.F)}), IsRefused("takes 4 arguments, but the job passes 3"));
  EXPECT_THAT(with({x, x, Scalar(1.0), Scalar(1)}), IsRefused("argument 3"));
  EXPECT_THAT(with({x, x, Scalar(1), Scalar(1)}), IsRefused("argument 3"));
  EXPECT_THAT(with({x, x, Scalar(1.F), x}), IsRefused("argument 4"));
  EXPECT_THAT(with({Scalar(1.0), x, Scalar(1.F), Scalar(1)}), IsRefused("argument 1"));
  if (program.kernels().at(0).parameters->at(1).number) {  // Not for extern "C" in CUDA.
    EXPECT_THAT(with({x, bench.Upload(std::vector{1.0}), Scalar(1.F), Scalar(1)}),
                IsRefused("a buffer of 64-bit floats"));
  }
  EXPECT_THAT([&] { return Prepare(program, {"other"}); }, IsRefused("other"));
  EXPECT_THAT([&] { program.WriteSymbol("table", {}, /*is_whole=*/false); }, IsRefused("table"));
}

TEST_P(EveryBackend, NeverLoadsADamagedArtifact) {
  const std::string artifact =
      bench.Compile({.source = Portable(kAxpy), .entries = {"axpy"}}).artifact;
  ASSERT_TRUE(IsIntactArtifact(artifact));
  std::string changed = artifact;
  changed[changed.size() / 2] ^= 1;
  for (const std::string& damaged :
       {changed, artifact.substr(0, artifact.size() - 1), std::string()}) {
    EXPECT_FALSE(IsIntactArtifact(damaged));
    EXPECT_THAT([&] { return bench.context().Load(damaged); },
                Fails(DeviceError::Kind::kMachine, "damaged"));
  }
}

TUNEFLEET_RUN_IF(EveryBackend, true);

}  // namespace
}  // namespace tunefleet::agent
