#include <cstdlib>

#include "agent/backends/ptxas_report.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {
namespace {

int CountCompiledShapes(const std::filesystem::path& cache) {
  int count = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache)) {
    count += file.path().extension() == ".so" ? 1 : 0;
  }
  return count;
}

TEST(Pocl, CompilesEachShapeAheadWithoutRunningTheKernel) {
  const TempDir cache;
  setenv("POCL_CACHE_DIR", cache.path().c_str(), 1);
  const std::vector<Device> devices = DiscoverDevices({.backend = "opencl"}).devices;
  const auto pocl = std::ranges::find_if(
      devices, [](const Device& device) { return device.toolkit.starts_with("pocl"); });
  if (pocl == devices.end()) GTEST_SKIP() << "PoCL is not installed";

  Workbench bench(*pocl, "opencl");
  // With the arguments that it gets ahead of time, this would never end.
  Program& program = bench.Load({.source = "__kernel void k(__global volatile int* x, int n) {\n"
                                           "  while (n == 0) barrier(CLK_GLOBAL_MEM_FENCE);\n"
                                           "  x[get_global_id(0)] = n; }",
                                 .entries = {"k"},
                                 .shapes = {{"k", Blocks(2, 2)}, {"k", Blocks(1, 2)}}});
  EXPECT_EQ(CountCompiledShapes(cache.path()), 1);
  const Argument x = bench.Upload(std::vector<int>(4));
  RunOnce(program, {"k", Blocks(2, 2), 0, {x, Scalar(7)}});
  EXPECT_THAT(Download<int>(x), testing::Each(7));
  EXPECT_EQ(CountCompiledShapes(cache.path()), 1);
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
