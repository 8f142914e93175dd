// The real nvcc, with no card.

#include "platform/device/cuda/nvcc.h"
#include "agent/backends/artifact.h"
#include "agent/compilers/nvcc/nvcc_options.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(NvccOptions, AreSortedByWhereTheyGo) {
  const NvccOptions options({"-O3",
                             "-std",
                             "c++20",
                             "--use_fast_math",
                             "-gencode",
                             "arch=compute_90a,code=sm_90a",
                             "-arch=sm_100a",
                             "-Xptxas",
                             "-O2,-dlcm=cg",
                             "-Xcompiler",
                             "-fPIC,-DHOST=1",
                             "-DT=pair<a, b>",
                             "-U",
                             "OLD",
                             "-I/opt/a b",
                             "-isystem",
                             "/opt/c",
                             "-lcublas",
                             "-lineinfo",
                             "-rdc=true"},
                            "sm_90");
  EXPECT_EQ(options.architecture, "sm_90a");
  EXPECT_THAT(options.words, ElementsAre("-std=c++20", "--use_fast_math", "-Xptxas=-O2",
                                         "-Xptxas=-dlcm=cg", "-lineinfo"));
  EXPECT_THAT(options.macros, ElementsAre("-DHOST=1", "-DT=pair<a, b>", "-UOLD"));
  EXPECT_THAT(options.folders, ElementsAre("/opt/a b"));
  EXPECT_THAT(options.system_folders, ElementsAre("/opt/c"));
}

TEST(NvccOptions, RunNoProgramAndNameNoFile) {
  for (const char* option : {"-ccbin=cc",
                             "--compiler-bindir=.",
                             "-run",
                             "-o=k",
                             "-optf=k",
                             "--options-file k",
                             "-keep",
                             "-MF=k",
                             "k.cu",
                             "@k",
                             "-D@k",
                             "-Xcompiler=-U@k",
                             "-std=$HOME",
                             "-w x",
                             "-maxrregcount",
                             "-Xptxas=-o=k",
                             "-Xptxas=--options-file=k",
                             "-Xptxas=-dlcm=$HOME",
                             "-Xcicc=-O0",
                             "-",
                             ""}) {
    EXPECT_THROW(NvccOptions({option}, "sm_80"), Error) << option;
  }
}

class RealNvcc : public testing::Test {
 protected:
  void SetUp() override {
    if (FindNvccs().empty()) GTEST_SKIP() << "this machine has no nvcc";
    compiler_ = OpenCompiler(DeviceForArchitecture("cuda", "sm_90", "nvcc"));
  }

  Compilation Compile(const std::string& source, std::vector<std::string> entries,
                      std::vector<std::string> options = {},
                      std::vector<std::string> symbols = {}) {
    return compiler_->Compile({.language = "cuda",
                               .source = "#line 1 \"k.cu\"\n" + source,
                               .file_name = "k.cu",
                               .folder = job_.path(),
                               .options = std::move(options),
                               .entries = std::move(entries),
                               .symbols = std::move(symbols)});
  }

  static std::set<std::string> NamesIn(const FileSearches& searches) {
    std::set<std::string> all;
    for (const auto& [folders, names] : searches) all.insert(names.begin(), names.end());
    return all;
  }

  TempDir job_;
  TempDir node_;
  std::unique_ptr<Compiler> compiler_;
};

TEST_F(RealNvcc, ReadsTheResourcesOfEachOfManyKernels) {
  std::string source;
  std::vector<std::string> entries;
  for (int i = 0; i < 40; ++i) {
    entries.push_back(std::string(1000, 'k') + std::to_string(i));  // For a long report.
    source += "__global__ void " + entries.back() + "(int* y) { *y = 1; }\n";
  }
  const Compilation built = Compile(source, entries);
  ASSERT_TRUE(built.ok) << built.log;
  EXPECT_EQ(built.log, "");
  for (const KernelInfo& kernel : built.kernels) EXPECT_GT(kernel.registers, 0);
}

TEST_F(RealNvcc, FindsEveryKindOfEntryAndListsWhatItRead) {
  WriteFile(job_.path() / "own.h", "#include <read.h>\n#if 0\n#include <unread.h>\n#endif\n");
  WriteFile(job_.path() / "first.h", "#define FIRST 1\n");
  WriteFile(job_.path() / "libc.so.6", "A job's files are never loaded.");
  for (const char* name : {"read.h", "unread.h"}) WriteFile(node_.path() / name, "\n");
  const Compilation built = Compile(
      R"(#include "own.h"
      static_assert(FIRST && sizeof(TEXT) == sizeof("$HOME `a`, \\ 'b'"));
      namespace {
      __constant__ float table[4];
      template <int n> __global__ void hidden(float* y) { __shared__ float s[n]; s[threadIdx.x] = table[1]; __syncthreads(); *y = s[1]; }
      }
      static __global__ void local(int* y, int n) { *y = n; }
      extern "C" __global__ void plain() {}
      int main() { plain<<<1, 1>>>(); })",
      {"hidden<8>", "local", "plain"},
      {R"(-DTEXT="$HOME `a`, \\ 'b'")", "-include", "first.h", "-I", node_.path()}, {"table"});
  ASSERT_TRUE(built.ok) << built.log;
  EXPECT_EQ(built.log, "");
  EXPECT_EQ(built.kernels[0].shared_bytes, 32);
  EXPECT_GT(built.kernels[0].registers, 0);
  EXPECT_EQ(built.kernels[1].parameters.value().size(), 2);
  EXPECT_EQ(built.kernels[2].symbol, "plain");
  const Artifact artifact = Artifact::Decode(built.artifact, FindNvccs().front().toolkit);
  EXPECT_THAT(artifact.table.at("table"), HasSubstr("5table"));
  EXPECT_THAT(artifact.code, HasSubstr(artifact.table.at("table")));
  EXPECT_THAT(NamesIn(built.searches), testing::IsSupersetOf({"read.h", "cuda_runtime.h"}));
  EXPECT_THAT(NamesIn(built.searches), Not(Contains("unread.h")));
}

TEST_F(RealNvcc, NamesThePlaceOfAnError) {
  WriteFile(job_.path() / "own.h", "\nint x = nothing;\n");
  const Compilation built = Compile("#include \"own.h\"\n", {"absent"});
  EXPECT_THAT(built.log, testing::StartsWith("own.h(2): error"));
  EXPECT_THAT(built.log, HasSubstr("the job's entry or symbol(1): error"));

  const Compilation lacking = Compile("#include <cutlass/absent.h>\n", {"k"});
  EXPECT_THAT(lacking.log, HasSubstr("k.cu:1"));
  EXPECT_THAT(NamesIn(lacking.searches), Contains("cutlass/absent.h"));

  EXPECT_THAT(Compile("__device__ void k() {}", {"k"}).log, HasSubstr("no __global__ function"));
  EXPECT_THAT(Compile("", {"k"}, {"-run"}).log, HasSubstr("\"-run\" is not among the options"));
}

}  // namespace
}  // namespace tunefleet::agent
