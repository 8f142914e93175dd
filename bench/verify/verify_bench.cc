// verify_bench [MIB]: the speed of comparing an output of each type, and of filling an input, as a
// share of memcmp's on the same bytes. The default size is 128 MiB.

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "agent/verify/random_fill.h"
#include "agent/verify/right_output.h"

namespace tunefleet::agent {
namespace {

constexpr int kRounds = 7;

// The median CPU seconds of each, in rounds that take turns.
std::vector<double> TimeInTurns(const std::vector<std::function<void()>>& works) {
  std::vector<std::vector<double>> seconds(works.size());
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t index = 0; index < works.size(); ++index) {
      const std::clock_t start = std::clock();
      works[index]();
      seconds[index].push_back(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : seconds) {
    std::ranges::sort(each);
    medians.push_back(each[kRounds / 2]);
  }
  return medians;
}

void TimeType(ElementType type, std::size_t bytes) {
  RandomContents fill{.low = -1.0, .high = 1.0};
  if (IsInteger(type))
    fill = {.low = std::int64_t{0}, .high = std::int64_t{type == ElementType::kBool ? 2 : 100}};
  ResolvedArgument argument;
  argument.type = type;
  argument.count = bytes / BytesOf(type);
  argument.contents = fill;
  argument.compare = v1::COMPARE_ELEMENTS;
  const Contents values = Contents::Of(argument, {});
  const Contents same = Contents::Of(argument, {});
  // Every float differs in its last bit, as after a sum in another order. Those of 8 bits or fewer
  // are summed in a wider type, so that few do.
  const std::size_t step = IsTinyFloat(type) ? 64 : BytesOf(PartTypeOf(type));
  const Contents close = Contents::Written(bytes, "", [&](std::span<std::byte> data) {
    std::ranges::copy(values.bytes(), data.begin());
    if (IsInteger(type)) return;
    for (std::size_t at = 0; at < bytes; at += step) data[at] ^= std::byte{1};
  });
  const RightOutput right(argument, DefaultTolerance(type), "the baseline", values);
  const auto check = [&](const Contents& got) {
    Overwritten overwritten;
    right.Check(argument, ChunkedData::Of(got), 0, overwritten);
  };
  std::vector<std::byte> filled(bytes);
  const std::vector<double> seconds = TimeInTurns(
      {[&] {
         if (std::memcmp(values.bytes().data(), same.bytes().data(), bytes) != 0)
           throw BadInput("two fills differ");
       },
       [&] { check(close); }, [&] { check(same); }, [&] { FillRandomly(type, fill, filled); }});
  fmt::print("| {} | {:.1f} | {:.2f} | {:.2f} | {:.2f} |\n", NameOf(type),
             static_cast<double>(bytes) / seconds[0] / 1e9, seconds[0] / seconds[1],
             seconds[0] / seconds[2], seconds[0] / seconds[3]);
}

}  // namespace
}  // namespace tunefleet::agent

int main(int argc, char** argv) try {
  using tunefleet::ElementType;
  const std::size_t bytes = (argc > 1 ? std::stoul(argv[1]) : 128) << 20;
  fmt::print("| type | memcmp, GB/s | floats differ | none differs | filling |\n");
  fmt::print("| --- | --- | --- | --- | --- |\n");
  for (int type = 0; type <= static_cast<int>(ElementType::kComplex128); ++type) {
    tunefleet::agent::TimeType(static_cast<ElementType>(type), bytes);
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 2;
}
