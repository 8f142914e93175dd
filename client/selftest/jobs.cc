#include "client/selftest/jobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <string>

#include "core/language/language.h"
#include "platform/system/file.h"

namespace tunefleet::selftest {
namespace {

constexpr std::size_t kFaultsSize = 1024;

constexpr std::string_view kScaleSource = R"(
KERNEL scale(GLOBAL float* y, GLOBAL float* x, int n) {{
  EACH(i, n) {{
    float value = 2.0f * x[i] + 1.0f;
{}    y[i] = value;
  }}
}}
)";

constexpr std::string_view kFaultsJob = R"(
parameters: {{fault: [{}]}}
baseline: {{fault: {}}}
workloads: {{n: [{}]}}
arguments:
  - {{name: y, type: float32, size: n, access: write}}
  - {{name: x, type: float32, file: x.bin}}
  - {{name: n, type: int32, value: n}}
verify: {{expected: {{y: y.bin}}}}
measure: {{timeout: 3s}}
)";

constexpr std::string_view kBlocksGemmSource = R"(
KERNEL gemm(GLOBAL float* c, GLOBAL const float* a, GLOBAL const float* b, int n) {
  LOCAL float a_tile[tile][tile];
  LOCAL float b_tile[tile][tile];
  const int x = THREAD(x, 0), y = THREAD(y, 1);
  const int column = BLOCK(x, 0) * tile + x, row = BLOCK(y, 1) * tile + y;
  float sum = 0.0f;
  for (int k0 = 0; k0 < n; k0 += tile) {
    a_tile[y][x] = a[row * n + k0 + x];
    b_tile[y][x] = b[(k0 + y) * n + column];
    BARRIER;
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    BARRIER;
  }
  c[row * n + column] = sum;
}
)";

constexpr std::string_view kHostGemmSource = R"(
KERNEL gemm(float* c, const float* a, const float* b, int n) {
  EACH(row, n) for (int column = 0; column < n; column += tile) {
    float sum[tile] = {0};
    for (int k = 0; k < n; ++k) {
      for (int x = 0; x < tile; ++x) sum[x] += a[row * n + k] * b[k * n + column + x];
    }
    for (int x = 0; x < tile; ++x) c[row * n + column + x] = sum[x];
  }
}
)";

constexpr std::string_view kTritonGemmSource = R"(
import triton
import triton.language as tl

@triton.jit
def gemm(c, a, b, n, tile: tl.constexpr):
    rows = (tl.program_id(1) * tile + tl.arange(0, tile))[:, None]
    columns = (tl.program_id(0) * tile + tl.arange(0, tile))[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(n):
        total += tl.load(a + rows * n + k) * tl.load(b + k * n + columns)
    tl.store(c + rows * n + columns, total)
)";

constexpr std::string_view kHostCode = R"(
#include <vector>
int main() { return std::vector<int>(1).front(); }
)";

constexpr std::string_view kGemmJob = R"(
parameters: {{tile: [4, 8, 16]}}
workloads: {{n: [{}]}}
arguments:
  - {{name: c, type: float32, size: n * n, access: write}}
  - {{name: a, type: float32, file: a.bin}}
  - {{name: b, type: float32, file: b.bin}}
  - {{name: n, type: int32, value: n}}
verify: {{expected: {{c: c.bin}}}}
)";

// In [0, 1), and so coarse that the jobs' sums are exact in any order.
std::vector<float> CoarseRandomFloats(std::size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<float> numbers(count);
  for (float& number : numbers) number = static_cast<float>(random() % 64) / 64;
  return numbers;
}

void WriteFloats(const std::filesystem::path& path, const std::vector<float>& numbers) {
  WriteFile(path, {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)});
}

std::filesystem::path WriteJob(const Device& device, const std::filesystem::path& folder,
                               const std::string& entry, std::string_view source,
                               std::string_view launch, std::string_view other_keys) {
  const Language& language = LanguageOfBackend(device.backend);
  const std::string_view compiler = OtherCompilerOf(device.toolkit);
  WriteFile(folder / entry, fmt::format("{}{}{}", language.portable_macros, source,
                                        compiler.empty() ? "" : kHostCode));
  std::string job = fmt::format(
      "kernel: {{file: {0}, entry: {0}, language: {1}, compiler: '{3}'}}\nsearch: {{strategy: "
      "brute_force}}{2}",
      entry, language.name, other_keys, compiler);
  if (!device.is_host()) job += fmt::format("launch: {}\n", launch);
  WriteFile(folder / "job.yaml", job);
  return folder / "job.yaml";
}

}  // namespace

std::filesystem::path WriteFaultsJob(const Device& device, const std::vector<int>& faults,
                                     const std::filesystem::path& folder) {
  std::vector<float> numbers = CoarseRandomFloats(kFaultsSize, 1);
  WriteFloats(folder / "x.bin", numbers);
  for (float& number : numbers) number = 2 * number + 1;
  WriteFloats(folder / "y.bin", numbers);
  std::string planted;  // All of them, so that the good config is compiled once.
  for (std::size_t fault = 0; fault < kFaults.size(); ++fault) {
    planted += fmt::format("#if fault == {}\n{}\n#endif\n", fault, kFaults[fault].code);
  }
  return WriteJob(device, folder, "scale", fmt::format(kScaleSource, planted),
                  "{block: [64], threads: [n]}",
                  fmt::format(kFaultsJob, fmt::join(faults, ", "), faults.front(), kFaultsSize));
}

std::filesystem::path WriteGemmJob(const Device& device, const std::filesystem::path& folder) {
  constexpr std::size_t kSide = kGemmSize;
  const std::vector<float> a = CoarseRandomFloats(kSide * kSide, 2);
  const std::vector<float> b = CoarseRandomFloats(kSide * kSide, 3);
  std::vector<float> c(kSide * kSide);
  for (std::size_t i = 0; i < c.size(); ++i) {
    for (std::size_t k = 0; k < kSide; ++k) c[i] += a[i - i % kSide + k] * b[k * kSide + i % kSide];
  }
  WriteFloats(folder / "a.bin", a);
  WriteFloats(folder / "b.bin", b);
  WriteFloats(folder / "c.bin", c);
  if (CanCompile(device, "triton")) {
    WriteFile(folder / "gemm.py", kTritonGemmSource);
    WriteFile(folder / "job.yaml",
              "name: triton_gemm\nkernel: {file: gemm.py, entry: gemm}\n"
              "launch: {grid: [n // tile, n // tile]}" +
                  fmt::format(kGemmJob, kGemmSize));
    return folder / "job.yaml";
  }
  return WriteJob(device, folder, "gemm", device.is_host() ? kHostGemmSource : kBlocksGemmSource,
                  "{block: [tile, tile], threads: [n, n]}\n"
                  "constraints: [tile * tile <= device.max_threads]",
                  fmt::format(kGemmJob, kGemmSize));
}

}  // namespace tunefleet::selftest
