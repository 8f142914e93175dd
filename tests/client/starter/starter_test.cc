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

class Starter : public testing::Test {
 protected:
  [[nodiscard]] FirstJob Draft(const std::string& name, std::string_view source,
                               const std::string& entry = "") const {
    Write(name, source);
    return DraftJob(
        {.source = folder_.path() / name, .job_folder = folder_.path(), .entry = entry});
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
           {"fill(a);", "size: n, access: read_write}"}}) {
    EXPECT_THAT(JobFor("float* a", body), HasSubstr("{name: a, type: float32, " + wanted)) << body;
  }
}

TEST_F(Starter, TypesAsPeopleSpellThem) {
  EXPECT_THAT(JobFor("unsigned long long int* a, long const b, std::uint8_t c[], __half2* d, "
                     "cuDoubleComplex e, bool, float2 in",
                     "a[i] = c[i] + d[i].x;"),
              AllOf(HasSubstr("a, type: uint64, size: n,"), HasSubstr("b, type: int64, value: 1}"),
                    HasSubstr("c, type: uint8, size: n}"),
                    HasSubstr("d, type: float16, size: 2 * n}"), HasSubstr("e, type: complex128"),
                    HasSubstr("type: bool"), HasSubstr("in, type: complex64")));
  EXPECT_THAT(Draft("k.cl",
                    "typedef struct { char c; double d; } pair; kernel void k(global float3* a, "
                    "global int8* b, global pair* c) { a[0] = b[0].x + c[0].d; }")
                  .text,
              AllOf(HasSubstr("a, type: float32, size: 4,"), HasSubstr("b, type: int32, size: 8}"),
                    HasSubstr("c, type: uint8, size: 16, fill: 0}")));
}

TEST_F(Starter, SaysWhatItCannotPass) {
  const FirstJob job = Draft("k.cu", "__global__ void k(float** rows, Params p, int4 v) {}");
  EXPECT_THAT(job.notes, ElementsAre(HasSubstr("rows points to pointers"), HasSubstr("type Params"),
                                     HasSubstr("v is a vector")));
  EXPECT_THAT(job.text, HasSubstr("TODO"));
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
  EXPECT_THAT(job.text,
              AllOf(HasSubstr("VARIANT: [1, 3]"), HasSubstr("RADIUS: [3]"),
                    HasSubstr(R"(options: ["-DOTHER_TILE=16"])"), Not(HasSubstr("DEBUG"))));
  EXPECT_THAT(job.notes, ElementsAre(HasSubstr("inside `#ifndef CHUNK`")));
}

TEST_F(Starter, BlocksStayWithinWhatTheKernelAllows) {
  EXPECT_THAT(JobFor("float* a", "__shared__ float s[128]; s[threadIdx.x] = a[i];"),
              AllOf(HasSubstr("- block_size_x <= 128"), HasSubstr("{block_size_x: 128}")));
  EXPECT_THAT(
      Draft("k.cu", "__launch_bounds__(64) __global__ void k(int* a) { a[threadIdx.x]++; }").text,
      AllOf(HasSubstr("- block_size_x <= 64"), HasSubstr("{block_size_x: 64}")));
  EXPECT_THAT(Draft("k.cl", R"(
__kernel void k(__global float* a, int n) {
  __local float s[TS][TS];
  for (int w = 0; w < WPT; w++) s[get_local_id(1) + w * (TS / WPT)][get_local_id(0)] = 0;
})")
                  .text,
              AllOf(HasSubstr("block: [TS, TS // WPT]"), HasSubstr("- TS % WPT == 0")));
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
            "block: [512]\n  grid: [\"ceil_div(M, 64)\"]"}}) {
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

TEST_F(Starter, TheCopyOfAProgramHoldsItsDeviceCodeAlone) {
  const FirstJob job =
      Draft("k.cu",
            "#include <vector>\nstatic std::vector<float> data;\n"
            "__global__ void k(float* a) {} int main() {} /* a\x1a\xC2\x85\n b */\n");
  EXPECT_THAT(job.text, AllOf(HasSubstr("\n    __global__ void k(float* a) {}"),
                              HasSubstr(" /* a\n     b */\n"), Not(HasSubstr("vector")),
                              Not(HasSubstr("main")), Not(HasSubstr("file:"))));
  EXPECT_THAT(job.notes, ElementsAre(HasSubstr("__CUDACC_RTC__")));
}

TEST_F(Starter, KernelTunersHabits) {
  EXPECT_THAT(JobFor("float* a", "\n#if read_only == 1\n a[i] = 0;\n#endif\n"),
              HasSubstr("read_only: [0, 1]"));
  EXPECT_THAT(Draft("k.c", R"(typedef float vfloat __attribute__((vector_size(vecsize * 4)));
void k(vfloat* c, int n) { for (int i = 0; i < n / vecsize; i++) c[i] = 0; })")
                  .text,
              AllOf(HasSubstr("vecsize: [1, 2, 4, 8]"), HasSubstr("size: n, access: write}")));
}

TEST_F(Starter, EachKernelOfAFileGetsItsOwnJob) {
  const std::string source = ReadFile("tests/e2e/kernels/vectors.cl");
  const FirstJob add = Draft("k.cl", source);
  EXPECT_THAT(add.other_entries, ElementsAre("histogram", "row_means"));
  EXPECT_THAT(add.text, AllOf(HasSubstr("block: [WG]"), HasSubstr("sum, type: float32, size: n,"),
                              HasSubstr("threads: [\"ceil_div(n, VECTOR_WIDTH)\"]")));
  const FirstJob means = Draft("k.cl", source, "row_means");
  EXPECT_THAT(means.parameters, ElementsAre("block_size_x"));
  EXPECT_THAT(means.text, AllOf(HasSubstr("-DWG="), HasSubstr("-DVECTOR_WIDTH=1"),
                                HasSubstr("matrix, type: REAL, size: cols * rows")));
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
      const auto any_token = [&]() -> Token& {
        Tokens& line = lines[random.Below(lines.size())];
        return line[random.Below(line.size())];
      };
      for (int change = 0; change <= round % 5; ++change) {
        const std::string other = any_token().text;
        any_token().text = round % 2 == 0 ? other : "";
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
