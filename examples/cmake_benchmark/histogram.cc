#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>
#include <vector>

// With several copies, a run of equal bytes does not wait on one counter.
static std::array<int, 256> Count(const std::vector<std::uint8_t>& bytes) {
  std::array<int, 256> counts[COPIES] = {};
  std::size_t i = 0;
  for (; i + COPIES <= bytes.size(); i += COPIES) {
    for (int copy = 0; copy < COPIES; ++copy) ++counts[copy][bytes[i + copy]];
  }
  for (; i < bytes.size(); ++i) ++counts[0][bytes[i]];
  for (int copy = 1; copy < COPIES; ++copy) {
    for (int value = 0; value < 256; ++value) counts[0][value] += counts[copy][value];
  }
  return counts[0];
}

static void Histogram(benchmark::State& state) {
  const std::vector<std::uint8_t> bytes(state.range(0), 7);
  // Tunefleet cannot see a program's outputs, so the program checks them.
  if (Count(bytes)[7] != state.range(0)) return state.SkipWithError("the count is wrong");
  for (auto _ : state) benchmark::DoNotOptimize(Count(bytes));
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(Histogram)->ArgName("n")->Arg(256)->Arg(65536);
