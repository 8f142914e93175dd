// The real NVRTC, with no card.

#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Compilation CompileFor(const std::string& architecture, const std::string& source,
                       const std::vector<std::string>& options = {},
                       const std::filesystem::path& folder = {}) {
  return OpenCompiler(DeviceForArchitecture("cuda", architecture))
      ->Compile({.language = "cuda",
                 .source = source,
                 .folder = folder,
                 .options = options,
                 .entries = {"k"}});
}

MATCHER(Compiles, "") {
  *result_listener << arg.log;
  return arg.ok && arg.log.empty();
}

TEST(Nvrtc, KnowsArchitecturesAndTheirLimits) {
  EXPECT_EQ(
      std::get<std::int64_t>(DeviceForArchitecture("cuda", "sm_90a").limits.at("max_shared_bytes")),
      227 * 1024);
  for (const char* wrong : {"", "90", "sm_", "sm_90x", "compute_90"}) {
    EXPECT_THAT([&] { return DeviceForArchitecture("cuda", wrong); },
                ThrowsMessage<Error>(HasSubstr("such as sm_90")));
  }
  EXPECT_THAT([] { return DeviceForArchitecture("cuda", "sm_20"); },
              ThrowsMessage<Error>(HasSubstr("does not compile for sm_20")));
}

TEST(Nvrtc, MakesTheSameCodeWithPrecompiledHeaders) {
  const TempDir temporary;
  const std::unique_ptr<Compiler> compiler = OpenCompiler(DeviceForArchitecture("cuda", "sm_80"));
  const auto compile = [&](const std::string& definition) {
    const std::string before = GetEnv("TMPDIR").value_or("/tmp");
    setenv("TMPDIR", temporary.path().c_str(), 1);
    const Compilation built = compiler->Compile(
        {.language = "cuda",
         .source = "#line 1 \"parameters\"\n#define " + definition + "\n#line 1 \"k.cu\"\n" +
                   "#include <stdint.h>\n#include <cuda_fp16.h>\n" +
                   "__global__ void k(half* x, int32_t i) { x[i] *= half(scale); }",
         .entries = {"k"}});
    setenv("TMPDIR", before.c_str(), 1);
    return built;
  };
  const Compilation plain = compile("scale 3");
  ASSERT_THAT(plain, Compiles());
  EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
  EXPECT_FALSE(compile("scale 5").artifact == plain.artifact);
  EXPECT_THAT(compile("scale nothing").log, HasSubstr("k.cu(3): error"));
  const Compilation quick = compile("scale 3");
  EXPECT_THAT(quick, Compiles());
  EXPECT_TRUE(quick.artifact == plain.artifact);
  const bool can = DeviceForArchitecture("cuda", "sm_80").toolkit >= "nvrtc 12.8";
  EXPECT_EQ(std::filesystem::is_empty(temporary.path()), !can) << "they are kept while they work";
}

TEST(Nvrtc, PrecompilesNoHeadersThatAParameterMaySetUp) {
  const auto attempts_for_second_config = [](const std::string& name,
                                             const std::string& header = "assert.h") {
    const std::unique_ptr<Compiler> compiler = OpenCompiler(DeviceForArchitecture("cuda", "sm_80"));
    int attempts = 0;
    for (const char* value : {" 0", " 1"}) {
      attempts = 0;
      EXPECT_THAT(compiler->Compile({.language = "cuda",
                                     .source = "#line 1 \"parameters\"\n#define " + name + value +
                                               "\n#line 1 \"k.cu\"\n#include <" + header +
                                               ">\n__global__ void k() {}",
                                     .entries = {"k"},
                                     .before_attempt = [&] { ++attempts; }}),
                  Compiles());
    }
    return attempts;
  };
  for (const char* name : {"DEBUG", "NDEBUG", "CG_DEBUG", "CUB_DISABLE_CDP"}) {
    EXPECT_EQ(attempts_for_second_config(name), 1) << name;
  }
  // It stands for another library's header in the toolkit's folder, which may well read TILE.
  EXPECT_EQ(attempts_for_second_config("TILE", "library_types.h"), 1);
  // Precompiling is an attempt of its own, with its own time limit.
  const bool can = DeviceForArchitecture("cuda", "sm_80").toolkit >= "nvrtc 12.8";
  EXPECT_EQ(attempts_for_second_config("TILE"), can ? 2 : 1);
}

TEST(Nvrtc, TakesAnOldDialectAndTheConstantsThatNvccDefines) {
  const std::string kernel = "__global__ void k(float* x) { *x = *x > M_PI ? NAN : -INFINITY; }";
  EXPECT_THAT(CompileFor("sm_80", "#include <stdint.h>\n" + kernel, {"-std=c++11"}), Compiles());
  EXPECT_THAT(CompileFor("sm_80", "constexpr float M_PI = 3, NAN = 0, INFINITY = 9;" + kernel),
              Compiles());
  EXPECT_THAT(CompileFor("sm_80", kernel + "\nint i = typo;").log,
              testing::AllOf(HasSubstr("(2): error"), Not(HasSubstr("\"NAN\""))));
}

TEST(Nvrtc, KnowsTheNamesThatNvccDeclaresByItself) {
  const std::string source = R"(
constexpr float kLowest = -INFINITY, kMissing = NAN;
__constant__ double bounds[] = {kLowest, HUGE_VAL};
static_assert(kLowest < -1e38f && sizeof(ulong) == 8 && INT_MAX == 0x7fffffff, "");
__global__ void k(float* x, uint n, int64_t stride, std::size_t at) {
  const ushort lane = std::min<uint>(n, 31);
  x[at * stride] = lane ? std::sqrt(*x) * bounds[n] : kMissing;
  if (std::is_same<uint, unsigned>::value) x[1] = std::numeric_limits<float>::max();
})";
  EXPECT_THAT(CompileFor("sm_80", source), Compiles());
  EXPECT_THAT(CompileFor("sm_80", "#include <cmath>\n#include <cuda_fp16.h>\n" + source),
              Compiles());
  EXPECT_THAT(CompileFor("sm_80", "typedef int ulong;\n__global__ void k(uint, ulong) {}"),
              Compiles());
}

TEST(Nvrtc, TakesTheHeadersThatKernelsForNvccInclude) {
  EXPECT_THAT(CompileFor("sm_80", R"(
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <cuda.h>
#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <mma.h>
constexpr int Half(int x) { return x / 2; }
__global__ void k(std::uint8_t* out, int64_t n, float x) {
  static_assert(std::is_same<uint32_t, unsigned>::value, "");
  assert(out != NULL && n < INT_MAX && n < std::numeric_limits<int>::max() && n < UINT32_MAX);
  if (std::sqrt(x) > FLT_MAX || x == INFINITY) printf("%f", M_PI);
  out[0] = Half(std::move(n));
})"),
              Compiles());
}

TEST(Nvrtc, WarnsButNotOfAnUnusedParameter) {
  EXPECT_THAT(CompileFor("sm_80", "constexpr auto tile = 4;\n__global__ void k() {}"), Compiles());
  EXPECT_THAT(CompileFor("sm_80", "__global__ void k(int* x) { *x = 1 / 0; }").log,
              HasSubstr("warning"));
}

TEST(Nvrtc, PrefersTheJobsOwnHeaderOfAStandardName) {
  const TempDir folder;
  WriteFile(folder.path() / "math.h", "#define OWN 1\n");
  EXPECT_THAT(CompileFor("sm_80", "#include \"math.h\"\n__global__ void k(int* x) { *x = OWN; }",
                         {}, folder.path()),
              Compiles());
}

TEST(Nvrtc, TakesOptionsFromAnNvccCommandLineButCompilesForTheCardAtHand) {
  EXPECT_THAT(
      CompileFor(
          "sm_90", "static_assert(__CUDA_ARCH__ == 900 && N == 2, \"\"); __global__ void k() {}",
          {"-O3", "-arch=sm_70", "-gencode", "arch=compute_80,code=sm_80", "-Xcompiler", "-Wall",
           "--expt-relaxed-constexpr", "-Xptxas", "-O2", "-rdc=true", "-DN=2", "--use_fast_math"}),
      Compiles());
}

TEST(Nvrtc, UsesAnArchitecturesOwnInstructionsWhenAsked) {
  const std::string source =
      R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })";
  EXPECT_TRUE(CompileFor("sm_90", source, {"-arch", "sm_90a"}).ok);
  EXPECT_THAT(CompileFor("sm_90", source).log, HasSubstr("wgmma"));
}

TEST(Nvrtc, ReportsWhatOnlyTheAssemblerFindsAsACompileError) {
  const Compilation built = CompileFor("sm_80", R"(
__global__ void k(int* x) { __shared__ volatile int big[20000]; big[*x] = 1; *x = big[1]; })");
  EXPECT_FALSE(built.ok);
  EXPECT_THAT(built.log, HasSubstr("too much shared data"));
  EXPECT_FALSE(
      CompileFor("sm_80", "__device__ void f(); __global__ void k() { f(); }", {"-dc"}).ok);
}

TEST(Nvrtc, ExplainsAnEntryThatIsNoKernel) {
  for (const char* source : {"", "__device__ void k() {}", "__global__ void k();",
                             "template <int> __global__ void k() {}"}) {
    const Compilation built = CompileFor("sm_80", source);
    EXPECT_FALSE(built.ok) << source;
    EXPECT_THAT(built.log, testing::AllOf(HasSubstr("entry"), Not(HasSubstr("nv_name_map")),
                                          Not(HasSubstr("in parsing"))));
  }
}

TEST(Nvrtc, ReadsTheSignatureOfEverySizeOfParameter) {
  for (const char* architecture : {"sm_75", "sm_90"}) {
    const Compilation built = CompileFor(architecture, R"(
struct Odd { char bytes[3]; };
__global__ void k(const float* __restrict__, bool, short, float, double, Odd, double2) {})");
    std::vector<std::size_t> sizes;
    for (const auto& parameter : built.kernels.at(0).parameters.value()) {
      sizes.push_back(parameter.kind == KernelParameter::Kind::kPointer ? 8 : parameter.bytes);
    }
    EXPECT_THAT(sizes, testing::ElementsAre(8, 1, 2, 4, 8, 3, 16));
  }
}

}  // namespace
}  // namespace tunefleet::agent
