#include "agent/pocl/pocl.h"

#include <algorithm>

namespace tunefleet::agent {

std::string PoclShapeKey(const std::array<std::uint64_t, 3>& grid,
                         const std::array<std::uint64_t, 3>& block) {
  constexpr std::uint64_t kSmallGridThreads = 65535;
  std::string key;
  bool is_small = true;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    key += std::to_string(block[axis]) + " ";
    is_small = is_small && grid[axis] * block[axis] < kSmallGridThreads;
  }
  return key + (is_small ? "small" : "large");
}

std::string WithoutPoclSpellings(std::string log) {
  for (std::size_t at = 0; (at = log.find(" <Spelling=", at)) != std::string::npos;) {
    log.erase(at, std::min(log.find('>', at), log.size()) + 1 - at);
  }
  return log;
}

}  // namespace tunefleet::agent
