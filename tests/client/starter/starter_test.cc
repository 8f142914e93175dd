#include "client/starter/starter.h"

#include <gmock/gmock.h>

#include "client/starter/tokens.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::starter {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// As on a machine without toolkits. What compilers add is tested in tests/e2e/test_init.py.
class Starter : public testing::Test {
 protected:
  [[nodiscard]] FirstJob Draft(const std::string& name, std::string_view source,
                               const std::string& entry = "") const {
    Write(name, source);
    const auto compile = [](const v1::Job& /*job*/, const std::string& /*arch*/) -> std::string {
      throw Error(Error::Code::kNotFound, "no toolkit");
    };
    return DraftJob({.source = folder_.path() / name,
                     .job_file = folder_.path() / "job.yaml",
                     .entry = entry,
                     .compile = compile});
  }

  // Of a kernel with a thread `i` for each of `n`.
  [[nodiscard]] std::string JobFor(const std::string& parameters, const std::string& body) const {
    return Draft("k.cu", "__global__ void k(int n, " + parameters +
                             ") { int i = blockIdx.x * blockDim.x + threadIdx.x;"
                             " if (i >= n) return; " +
                             body + " }")
        .text;
  }

  [[nodiscard]] std::string RefusalFor(const std::string& name, std::string_view source,
                                       const std::string& entry = "") const {
    try {
      return Draft(name, source, entry).text;
    } catch (const Error& error) {
      return error.what();
    }
  }

  void Write(const std::string& name, std::string_view text) const {
    WriteFile(folder_.path() / name, text);
  }

 private:
  TempDir folder_;
};

TEST_F(Starter, SizesFollowTheIndices) {
  for (const auto& [body, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"a[i] = 1;", "size: n, access: write}"},
           {"a[3 * i + 2] += 1;", "size: 3 * n, access: read_write}"},
           {"a[n - 1 - i] = a[i / 2];", "size: n, access: read_write}"},
           {"atomicAdd(a, 1);", "size: 1, access: read_write, fill: 0}"},
           {"((float4*)a)[i] = {};", "size: 4 * n, access: write}"},
           {"*reinterpret_cast<float2*>(&a[2 * i]) = {};", "size: 2 * n, access: write}"},
           {"float* row = a + i * n; for (int j = 0; j < n; ++j) row[j] = 0;", "size: n * n,"},
           {"a += i; for (int j = 0; j < n; ++j) { *a = 0; a += n; }", "size: n * n,"},
           {"for (int j = 0; j < (n < 9 ? n : 9); j++) a[i * n + j] = 0;", "size: n * n,"},
           {"for (int j = n - 1; j >= 0; j--) a[j * n + i] = 0;", "size: n * n,"},
           {"float& mine = a[i]; mine = 0;", "size: n, access: read_write}"},
           {"if (n) a += n; else a = a + 1; a[i] = 0;", "size: 2 * n"},
           {"fill(a);", "size: n, access: read_write}"}}) {
    EXPECT_THAT(JobFor("float* a", body), HasSubstr("{name: a, type: float32, " + wanted)) << body;
  }
}

// One that is left out of the comparison, or compared by its sum, would let a wrong config win.
TEST_F(Starter, WhatMayBeWrittenIsComparedInFull) {
  for (const char* body :
       {"Tile<float> tile(a); tile.Store(i, 1);", "auto view = make_view(a + i); view(0) = 1;",
        R"(asm volatile("st.global.f32 [%0], %1;" :: "l"(&a[i]), "f"(1.f));)",
        "float* rows[] = {a, b}; rows[i % 2][i] = a[i];",
        "Pair both; both.first = a; Finish(both, a[0]);", "(i % 2 ? a : b)[i] = 1;",
        "float* to = b; if (i % 2) to = a; to[i] = 1;", "atomicMax(a + i, b[i]);",
        "swap(a[i], b[i]);", "b[i] = a[i];\n#if USE_RESET\n a[i] = 0;\n#endif\n",
        "for (int j = 0; j < PER_THREAD; ++j) b[i * PER_THREAD + j] = a[i / PER_THREAD]++;",
        "Elsewhere();"}) {
    EXPECT_THAT(JobFor("float* a, float* b", body),
                testing::ContainsRegex("name: a, type: float32, size: [^:]*: read_write}"))
        << body;
  }
  EXPECT_THAT(JobFor("float* a", "if (threadIdx.x == 0) a[blockIdx.x] = 1;"),
              HasSubstr(R"x(size: "ceil_div(n, block_size_x)", access: write, compare: sum})x"));
}

TEST_F(Starter, MarksWhatItCannotKnow) {
  const FirstJob job = Draft("k.cu", "__global__ void k(float** rows, Params p, CUtensorMap m) {}");
  EXPECT_THAT(job.notes,
              ElementsAre(HasSubstr("rows points to pointers"), HasSubstr("p has a type"),
                          HasSubstr("m is a tensor map"), HasSubstr("no toolkit")));
  EXPECT_THAT(job.text, HasSubstr("- {name: rows}  # TODO"));
  EXPECT_FALSE(job.passes_check);
  EXPECT_THAT(
      Draft("k.cu", "template <class T, class Layout> __global__ void k(T* a, Layout l) {}").text,
      AllOf(HasSubstr("T: [float]  # GUESS"), HasSubstr("Layout: []  # TODO")));
}

TEST_F(Starter, TakesValuesFromTheSourcesOwnLaunch) {
  const FirstJob job = Draft("k.cu", R"(
template <typename T, int NUM_SM, int CLUSTER_M, Mode kMode>
__global__ void __cluster_dims__(CLUSTER_M, 1, 1) k(T* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = NUM_SM;
}
void run(double* a) {
  constexpr int kHalf = 66, kSms = 2 * kHalf;
  dim3 block(96);
  k<double, kSms, 2, Mode::kFast><<<1, block>>>(a, 1);
})");
  EXPECT_EQ(job.entry, "k<T, NUM_SM, CLUSTER_M, Mode::kFast>");
  EXPECT_EQ(job.architecture, "sm_90");
  EXPECT_THAT(job.text, AllOf(HasSubstr("compiler: nvcc"), HasSubstr("T: [double]"),
                              HasSubstr("NUM_SM: [132]"),
                              HasSubstr("baseline: {CLUSTER_M: 2, block_size_x: 96}"),
                              HasSubstr("ceil_div(n, CLUSTER_M * block_size_x) * (CLUSTER_M)")));
}

TEST_F(Starter, ATemplatesSwitchIsPartOfTheProblemUnlessItsNameSaysOtherwise) {
  const FirstJob job = Draft("k.cu", R"(
template <bool has_bias = true, bool kPrefetch = false> __global__ void k(float* a) {
  if (has_bias && kPrefetch) a[0] = 1;
})");
  EXPECT_THAT(job.parameters, ElementsAre("kPrefetch"));
  EXPECT_THAT(job.text, HasSubstr("has_bias: [1]"));
}

TEST_F(Starter, SeesSharedMemoryThatAStructGivesOut) {
  const std::string start = R"(
template <class T> struct Shared {
  __device__ operator T*() { extern __shared__ int all[]; return (T*)all; }
  __device__ T* get() { return *this; }
};
__global__ void k(double* a) { )";
  for (const char* use :
       {"double* s = Shared<double>();", "Shared<double> all; double* s = all.get();"}) {
    EXPECT_THAT(Draft("k.cu", start + use + " s[threadIdx.x] = a[threadIdx.x]; }").text,
                HasSubstr("shared_bytes: 8 * block_size_x\n"));
  }
  EXPECT_THAT(
      Draft("k.cu", start + "double* s = Shared<double>() + blockDim.x; s[threadIdx.x] = 1; }")
          .text,
      HasSubstr("shared_bytes: 16 * block_size_x\n"));
}

TEST_F(Starter, FindsAKernelAfterFunctionsThatAreLeftOut) {
  const char* source = R"(#if FAST
void f() {
#if A
#endif
}
void g() {
#if A
#endif
}
#endif
__kernel void k(__global float* x) { x[get_global_id(0)] = 1; })";
  EXPECT_EQ(Draft("k.cl", source).entry, "k");
}

TEST_F(Starter, AHostFunctionThatTakesAKernelIsNone) {
  const FirstJob job =
      Draft("k.cpp",
            "#include <hip/hip_runtime.h>\n"
            "template <class K> void time(K kernel) {} __global__ void k(int* a) {}");
  EXPECT_EQ(job.entry, "k");
  EXPECT_EQ(job.language, "hip");
  EXPECT_THAT(job.other_entries, testing::IsEmpty());
}

TEST_F(Starter, NoBlockIsEmptyOrTooLarge) {
  for (const char* bound : {"TILE / 4096", "TILE * 4096", "Traits::kThreads"}) {
    const std::string head = std::string("__launch_bounds__(") + bound + ") __global__ void k";
    EXPECT_THAT(Draft("k.cu", head + "(int* a) { a[threadIdx.x] = blockDim.x; }").text,
                HasSubstr("block: [block_size_x]"));
  }
}

TEST_F(Starter, OnlyTheKernelsOwnMacrosAreParameters) {
  Write("knobs.h", "#pragma once\n#if !defined(UNROLL)\n#define UNROLL (4)\n#endif\n");
  const FirstJob job = Draft("k.cu", R"(
#include "knobs.h"
#ifndef RADIUS
#define RADIUS 3
#endif
#define CHUNK 8
enum { kLanes = 2 };
__global__ void other(float* a) { a[OTHER_TILE] = 0; }
__global__ void k(float* a) {
  float s, c;
  sincosf(M_PI * FLT_MAX, &s, &c);
#if DEBUG
  printf("BLOCK_IN_A_STRING %d", INT_MAX);
#elif VARIANT == 1
  s = static_cast<float>(ONLY_HERE_TILE);
#elif VARIANT == 3
#endif
  for (int j = 0; j < UNROLL * CHUNK; ++j) a[j * kLanes + RADIUS] = s + tex1D<float>(0, c);
})",
                             "k");
  EXPECT_THAT(job.parameters, testing::UnorderedElementsAre("UNROLL", "VARIANT", "ONLY_HERE_TILE"));
  EXPECT_THAT(job.text, AllOf(HasSubstr("VARIANT: [1, 3]"), HasSubstr("RADIUS: [3]"),
                              Not(HasSubstr("OTHER_TILE")), Not(HasSubstr("DEBUG"))));
  EXPECT_THAT(job.notes, testing::Contains(HasSubstr("inside `#ifndef CHUNK`")));
}

TEST_F(Starter, BlocksStayWithinWhatTheKernelAllows) {
  EXPECT_THAT(JobFor("float* a", "__shared__ float s[128]; s[threadIdx.x] = a[i];"),
              AllOf(HasSubstr("- block_size_x <= 128"), HasSubstr("{block_size_x: 128}")));
  EXPECT_THAT(
      Draft("k.cu",
            "__launch_bounds__(64) __global__ void k(int* a) { a[threadIdx.x] += blockDim.x; }")
          .text,
      AllOf(HasSubstr("- block_size_x <= 64"), HasSubstr("{block_size_x: 64}")));
  EXPECT_THAT(Draft("k.cl", R"(
__kernel void k(__global float* a, int n) {
  __local float s[TS][TS];
  for (int w = 0; w < WPT; w++) s[get_local_id(1) + w * (TS / WPT)][get_local_id(0)] = 0;
})")
                  .text,
              AllOf(HasSubstr("block: [TS, TS // WPT]"), HasSubstr("- TS % WPT == 0")));
}

TEST_F(Starter, AReductionsHalvesStayWithinItsSharedArray) {
  const std::string halves =
      "int t = threadIdx.x; s[t] = a[i];"
      "for (int h = blockDim.x / 2; h > 0; h /= 2) if (t < h) s[t] += s[t + h];"
      "if (threadIdx.x < 32) s[threadIdx.x] += s[threadIdx.x + 32];";
  EXPECT_THAT(JobFor("float* a", "__shared__ float s[256];" + halves),
              HasSubstr("- block_size_x <= 256\n"));
  EXPECT_THAT(
      JobFor("float* a", "extern __shared__ float s[];" + halves.substr(0, halves.rfind("if"))),
      HasSubstr("shared_bytes: 4 * block_size_x\n"));
}

TEST_F(Starter, SizesOfAStencilAndATranspose) {
  EXPECT_THAT(Draft("k.cu", ReadFile("tests/e2e/kernels/convolution.cu")).text,
              HasSubstr("in, type: float32, size: filter_width * width + height * width + "));
  EXPECT_THAT(Draft("k.cu", ReadFile("tests/e2e/kernels/transpose.cu")).text,
              AllOf(HasSubstr("block: [32, 8]"), HasSubstr("to, type: float64, size: n * n,")));
}

TEST_F(Starter, LaunchesOfWellKnownKernels) {
  for (const auto& [source, wanted] : std::vector<std::pair<std::string, std::string>>{
           {R"(#ifndef BLOCK_SIZE
               #define BLOCK_SIZE 64
               #endif
               __global__ void k(int* a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 0; })",
            "block: [BLOCK_SIZE]\n  threads: [n]"},
           {R"(template <uint blockSize> __global__ void k(int* a, int n) {
                 for (int i = blockIdx.x * blockSize * 2 + threadIdx.x; i < n; i += n) a[i] = 0; })",
            "block: [blockSize]\n  grid: [\"ceil_div(n, 2 * blockSize)\"]"},
           {R"(__global__ void k(int* a, int cols, int rows) {
                 for (int j = threadIdx.x; j < cols; j += blockDim.x) a[blockIdx.x * cols + j] = 0; })",
            "grid: [rows]"},
           {R"(#define BM 64
               __global__ void k(int* a, int M, int N) {
                 __shared__ int s[BM * 8];
                 a += blockIdx.x * BM;
                 s[threadIdx.x] = a[threadIdx.x / BM * N + threadIdx.x % BM]; })",
            "block: [512]\n  grid: [\"ceil_div(N, 64)\"]"}}) {
    EXPECT_THAT(Draft("k.cu", source).text, HasSubstr(wanted));
  }
}

TEST_F(Starter, MacrosInOpenMpClausesAreParameters) {
  EXPECT_THAT(Draft("k.c", R"(void k(float* a, int n) {
#pragma omp parallel for num_threads(NTHREADS) schedule(dynamic, CHUNK) private(n)
  for (int i = 0; i < n; ++i) a[i] = 0; })")
                  .parameters,
              ElementsAre("NTHREADS", "CHUNK"));
}

TEST_F(Starter, KernelTunersHabits) {
  EXPECT_THAT(JobFor("float* a", "\n#if read_only == 1\n a[i] = 0;\n#endif\n"),
              HasSubstr("read_only: [0, 1]"));
}

TEST_F(Starter, ACalledFunctionsNamesAreItsOwn) {
  EXPECT_THAT(Draft("k.c", R"(
static int least(int a, int b) { return a < b ? a : b; }
void k(float* a, int n) { for (int j = 0; j < least(n, n); j++) a[j] = 0; })")
                  .text,
              HasSubstr("size: n, access: write"));
}

TEST_F(Starter, ReadsFixedFormFortran) {
  EXPECT_THAT(
      Draft("k.f",
            "C     A comment, subroutine none(x)\n      SUBROUTINE AXPY(N, A,\n     &  X, Y)\n"
            "      REAL*8 A, X(0:N), Y(*)\n      DO 10 I = 1, N\n   10 Y(I) = A * X(I)\n"
            "      END\n")
          .text,
      AllOf(HasSubstr("entry: axpy"), HasSubstr("n, type: int32"),
            HasSubstr("x, type: float64, size: n + 1}"),
            HasSubstr("y, type: float64, size: n, access: read_write}")));
}

TEST_F(Starter, FilesAsPeopleSaveThemGiveTheSameJob) {
  const std::string clean = ReadFile("tests/e2e/kernels/tiled_gemm.cu");
  const std::string wanted = Draft("a é.cu", clean).text;
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : clean) windows += c == '\n' ? std::string("\r\n") : std::string{c};
  EXPECT_EQ(Draft("a é.cu", windows).text, wanted);
  std::string pasted;
  for (const char c : clean) pasted += c == ' ' ? std::string("\u00A0") : std::string{c};
  EXPECT_EQ(Draft("a é.cu", pasted).text, wanted);
  EXPECT_EQ(Draft("a é.cu", "// caf\xE9's\n" + clean).text, wanted);
  EXPECT_THAT(Draft("{a}: #1.txt", clean).text,
              AllOf(HasSubstr(R"(file: "{{a}}: #1.txt")"), HasSubstr("language: cuda")));
}

TEST_F(Starter, RefusalsNameTheFileAndTheCause) {
  EXPECT_THAT(RefusalFor("k.cu", "// __global__ void k() {}"),
              HasSubstr("k.cu: it defines no __global__"));
  EXPECT_THAT(RefusalFor("k.txt", "void k() {}"), HasSubstr("--language"));
  EXPECT_THAT(RefusalFor("k.cl", "// For #include\nR\"(\n__kernel void k() {}\n)\""),
              HasSubstr("k.cl: it is a C++ raw string"));
  EXPECT_THAT(RefusalFor("k.c", "void gemm() {} void copy(int* a) {}", "cpy"),
              HasSubstr("did you mean \"copy\""));
  std::string bomb = "#define M0 x\n";
  for (int i = 1; i < 300; ++i)
    bomb += "#define M" + std::to_string(i) + " M" + std::to_string(i - 1) + "\n";
  EXPECT_THAT(RefusalFor("k.c", bomb + "M299"), HasSubstr("macros expand"));
}

// A job or an Error, and never a crash.
TEST_F(Starter, SurvivesDamagedSources) {
  Random random(1);
  int drafted = 0;
  for (const char* path : {"tests/e2e/kernels/templates.cu", "tests/e2e/kernels/convolution.cu",
                           "tests/e2e/kernels/gemm.cl", "tests/e2e/kernels/vectors.cl",
                           "tests/e2e/kernels/smooth.cc", "examples/fortran/transpose.f90"}) {
    const std::vector<Tokens> clean = TokenizeLines(ReadFile(path));
    for (int round = 0; round < 15; ++round) {
      std::vector<Tokens> lines = clean;
      std::erase(lines, Tokens());
      const auto any_token = [&]() -> std::string& {
        Tokens& line = lines[random.Below(lines.size())];
        return line[random.Below(line.size())];
      };
      for (int change = 0; change <= round % 5; ++change) {
        const std::string& other = any_token();
        any_token() = round % 2 == 0 ? other : "";
      }
      std::string text;
      for (const Tokens& line : lines) text += TextOf(line) + '\n';
      const std::string name = std::filesystem::path(path).filename();
      drafted += RefusalFor(name, text).starts_with('#') ? 1 : 0;
    }
  }
  EXPECT_GT(drafted, 45);
}

}  // namespace
}  // namespace tunefleet::starter
