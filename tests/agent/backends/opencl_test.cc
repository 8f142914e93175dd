#include <cstdlib>

#include "agent/backends/artifact.h"
#include "agent/compilers/ptxas_report.h"
#include "agent/pocl/builtin_header.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {
namespace {

// PoCL reads the name of its cache once, so all tests of a process share one.
class Pocl : public testing::Test {
 protected:
  void SetUp() override {
    setenv("POCL_CACHE_DIR", Cache().c_str(), 1);
    for (const Device& device : DiscoverDevices({.backend = "opencl"}).devices) {
      if (device.toolkit.starts_with("pocl")) pocl_ = device;
    }
    if (pocl_.toolkit.empty()) GTEST_SKIP() << "PoCL is not installed";
  }

  static const std::filesystem::path& Cache() {
    static const TempDir kCache;
    return kCache.path();
  }

  // The machine code of each shape that has been compiled for the kernel `entry`.
  static std::vector<std::string> Compiled(const std::string& entry) {
    std::vector<std::string> libraries;
    for (const auto& file : std::filesystem::recursive_directory_iterator(Cache())) {
      if (file.path().filename() == entry + ".so") libraries.push_back(ReadFile(file.path()));
    }
    return libraries;
  }

  Device pocl_;
};

TEST_F(Pocl, CompilesEachShapeAheadWithoutRunningTheKernel) {
  Workbench bench(pocl_, "opencl");
  // With the arguments that it gets ahead of time, this would never end.
  Program& program =
      bench.Load({.source = "__kernel void k(__global volatile int* x, int n) {\n"
                            "  while (n == 0) barrier(CLK_GLOBAL_MEM_FENCE);\n"
                            "  x[get_global_id(0)] = n; }",
                  .entries = {"k"},
                  .shapes = {{"k", Blocks(2, 2)}, {"k", Blocks(1, 2)}, {"k", Blocks(1, 4)}}});
  EXPECT_EQ(Compiled("k").size(), 2);
  const Argument x = bench.Upload(std::vector<int>(4));
  RunOnce(program, {"k", Blocks(2, 2), 0, {x, Scalar(7)}});
  EXPECT_THAT(Download<int>(x), testing::Each(7));
  EXPECT_EQ(Compiled("k").size(), 2);
}

TEST_F(Pocl, MakesTheSameCodeFromAnExcerptOfItsBuiltinsAsFromAll) {
  if (!BuiltinHeader::Of(pocl_)) GTEST_SKIP() << "this version of PoCL gets no excerpt";
  const std::string source = R"(
    #define PASTE(a, b) a##b
    #define WIDE(name) PASTE(name, 4)
    __kernel void same(__global float* x, __global int* count, __global double* y) {
      const WIDE(float) v = mad(WIDE(vload)(get_global_id(0), x), 2.0f, sqrt(x[0]));
      atomic_add(count, PASTE(convert_int4, _sat)(v).y);
      *y = LARGER(*y, (double)dot(v, v));
    })";
  Workbench bench(pocl_, "opencl");
  const auto uses_excerpt = [&](const std::string& text) {
    const Compilation built =
        bench.Compile({.source = text, .entries = {"same"}, .shapes = {{"same", Blocks(1, 4)}}});
    EXPECT_TRUE(built.ok);
    EXPECT_EQ(built.log, "");
    return Artifact::Decode(built.artifact, pocl_.toolkit).code != text;
  };
  EXPECT_TRUE(uses_excerpt("#define LARGER fmax" + source));
  const TempDir of_the_node;
  const std::string header = of_the_node.path() / "larger.h";
  WriteFile(header, "#define LARGER fmax\n");
  EXPECT_FALSE(uses_excerpt("#include \"" + header + "\"" + source));
  const std::vector<std::string> code = Compiled("same");
  ASSERT_EQ(code.size(), 2);
  EXPECT_TRUE(code[0] == code[1]);
}

TEST_F(Pocl, GetsAllItsBuiltinsOnRequest) {
  if (!BuiltinHeader::Of(pocl_)) GTEST_SKIP() << "this version of PoCL gets no excerpt";
  setenv("TUNEFLEET_POCL_ALL_BUILTINS", "1", 1);
  EXPECT_FALSE(BuiltinHeader::Of(pocl_).has_value());
  unsetenv("TUNEFLEET_POCL_ALL_BUILTINS");
}

TEST(BuiltinHeader, KeepsEveryOverloadOfWhatCanBeNamedAndAllThatItDoesNotUnderstand) {
  const BuiltinHeader header(R"(#define __ovld __attribute__((overloadable))
/** int __ovld sin(comment);
 */
float __ovld sin(float);  // A remark.
#ifdef fp64
double __ovld
  sin(double);
#else
# if 1
float __ovld vload4(float*);
# endif
#endif
#if A
int __ovld cos(int);
#elif B
#endif
typedef int size;
int __ovld tan(
#ifdef C
int
#endif
);
)");
  const auto excerpt = [&](std::string_view text) { return header.ExcerptFor({&text, 1}); };
  const std::string always = "typedef int size;\nint __ovld tan(\n#ifdef C\nint\n#endif\n);\n";
  const std::string start = "#undef _OPENCL_H_\n#define __ovld __attribute__((overloadable))\n";
  EXPECT_EQ(excerpt("cosine vload 4"), start + always + "#line 1\n");
  EXPECT_EQ(excerpt("sin(x)"), start + "float __ovld sin(float);\n#ifdef fp64\ndouble __ovld\n" +
                                   "sin(double);\n#else\n#endif\n" + always + "#line 1\n");
  EXPECT_THAT(excerpt("vload##W -DW=4"), testing::HasSubstr("# if 1\nfloat __ovld vload4("));
}

TEST(PtxasReport, GivesEachKernelItsOwnFiguresAndKeepsTheWarnings) {
  std::vector<KernelInfo> kernels = {{"a", "a"}, {"b", "b"}};
  const std::string rest = TakePtxasReport(R"(k.cl:3: warning: unused
ptxas info    : Compiling entry function 'b' for 'sm_80'
ptxas info    : Function properties for b
    16 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 4096 bytes smem, 368 bytes cmem[0]
ptxas info    : Function properties for called
    0 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Compiling entry function 'a' for 'sm_80'
ptxas info    : Function properties for a
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 8 registers, 360 bytes cmem[0]
)",
                                           kernels);
  EXPECT_EQ(rest, "k.cl:3: warning: unused");
  const auto figures = [](const KernelInfo& kernel) {
    return std::vector{kernel.registers, kernel.spill_bytes, kernel.shared_bytes};
  };
  EXPECT_THAT(figures(kernels[0]), testing::ElementsAre(8, 0, 0));
  EXPECT_THAT(figures(kernels[1]), testing::ElementsAre(255, 32, 4096));
}

}  // namespace
}  // namespace tunefleet::agent
