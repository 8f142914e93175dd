// space_bench FILE...: how long it takes to count the space of each T1 or job file.
// Prints a line for each: the file, its Cartesian and valid counts, and the median CPU seconds.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <exception>
#include <span>

#include "client/formats/job_file.h"
#include "core/job/first_space.h"

namespace tunefleet {
namespace {

// From the parsed file to the count: evaluating the lists, and compiling and solving the
// constraints.
void TimeCounting(const char* path) {
  const client::JobFile file = client::ReadJobFile(path, client::JobFileMode::kSpace);
  std::array<double, 7> seconds{};
  std::string counts;
  for (double& taken : seconds) {
    const std::clock_t start = std::clock();
    const Space space = FirstSpaceOf(file.job).space;
    counts = space.CartesianCountText() + "\t" + space.ValidCountText();
    taken = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
  std::ranges::sort(seconds);
  fmt::print("{}\t{}\t{:.6f}\n", path, counts, seconds[seconds.size() / 2]);
}

}  // namespace
}  // namespace tunefleet

int main(int argc, char** argv) try {
  if (argc < 2) throw tunefleet::BadInput("usage: space_bench FILE...");
  for (const char* path : std::span(argv, argc).subspan(1)) tunefleet::TimeCounting(path);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 2;
}
