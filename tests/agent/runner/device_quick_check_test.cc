// Large buffers on a GPU are checked there, in CUDA and in OpenCL.

#include <fmt/core.h>

#include "tests/agent/runner/doubles.h"
#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

struct CheckedType {
  const char* language;
  const char* type;
  const char* bits;  // An integer type as wide as its parts.
};

class OnTheDevice : public Gpu, public testing::WithParamInterface<CheckedType> {};

// Guard zones are checked on the device from 4 MiB on. The kernel touches a few elements.
// Config 1 is a last place off, and nothing large may be copied to the host for it.
TEST_P(OnTheDevice, FaultsAreFoundAndRoundingPasses) {
  const auto& [language, type, bits] = GetParam();
  const bool is_cuda = std::string_view(language) == "cuda";
  if (!is_cuda) UseOpenClGpus("amd");
  const std::string source =
      fmt::format(R"({0} void run({1} {2}* y, {1} {2}* x) {{
    const int n = 5 * 1024 * 1024 / sizeof({2});
    y[7] = x[7] + (v == 1 && {3});
    y[n - 1] = v == 2 ? 0 : x[n - 1];
    if (v == 3) y[n + 70000 / sizeof({2})] = 0;
    if (v == 4) x[n - 2] = 0;
  }})",
                  is_cuda ? "__global__" : "__kernel", is_cuda ? "" : "__global", bits,
                  std::string_view(type) == "int32" ? 0 : 1);
  const std::string job =
      fmt::format(R"(
kernel: {{file: k.{0}, entry: run}}
parameters: {{v: range(5)}}
launch: {{block: [1], grid: [1]}}
measure: {{samples: 2, cache: warm}}
arguments:
  - {{name: y, type: {1}, size: {2}, access: read_write, fill: 0}}
  - {{name: x, type: {1}, size: {2}, fill: {{random: [1, 99], seed: 3}}}})",
                  is_cuda ? "cu" : "cl", type, (5 << 20) / BytesOf(*ElementTypeNamed(type)));
  const std::filesystem::path no_large_reads = node_.path() / "no large reads";
  Steer("NO_LARGE_READS", no_large_reads);
  Tuning tuning(JobFiles{{is_cuda ? "k.cu" : "k.cl", source}, {"job.yaml", job}}, options_);
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  create_directory(no_large_reads);
  EXPECT_THAT(tuning.Try(V(1)), RanWell());
  std::filesystem::remove(no_large_reads);
  EXPECT_THAT(tuning.Try(V(2)), Ends("wrong_result", R"(^y\[[0-9]{6,}\] is)"));
  if (std::string_view(type) != "float32") return;
  EXPECT_THAT(tuning.Try(V(3)), Ends("wrong_result", "past the end"));
  EXPECT_THAT(tuning.Try(V(4)), Ends("wrong_result", "input x was changed"));
}

INSTANTIATE_TEST_SUITE_P(
    Gpu, OnTheDevice,
    testing::Values(CheckedType{"cuda", "float32", "int"}, CheckedType{"cuda", "float16", "short"},
                    CheckedType{"cuda", "bfloat16", "short"},
                    CheckedType{"cuda", "float64", "long"}, CheckedType{"cuda", "int32", "int"},
                    CheckedType{"opencl", "float32", "int"}),
    [](const auto& test) { return std::string(test.param.language) + "_" + test.param.type; });

}  // namespace
}  // namespace tunefleet::agent
