#include "tests/doubles/cuda/quick_check_shortcut.h"

#include <algorithm>
#include <cstring>

namespace tunefleet::doubles {
namespace {

// In the order of the kernel's parameters.
enum QuickCheckParameter : std::uint8_t {
  kGot,
  kRight,
  kVerdict,
  kOffset,
  kBytes,
  kStretch,
  kFill
};

constexpr std::size_t kVerdictBytes = 2 * sizeof(float);

template <typename Number = std::uint64_t>
Number ArgumentOf(const Grid& grid, QuickCheckParameter parameter) {
  Number number = 0;
  std::memcpy(&number, grid.arguments.at(parameter).data(), sizeof number);
  return number;
}

}  // namespace

void RunQuickCheck(const Module& module, const Function& kernel, const Grid& grid,
                   const DeviceMemory& memory) {
  const auto at = [&](CUdeviceptr address, std::size_t bytes) {
    return memory.At(address, bytes, CUDA_ERROR_ILLEGAL_ADDRESS);
  };
  const std::uint64_t stretch = ArgumentOf(grid, kStretch);
  const int fill = ArgumentOf<int>(grid, kFill);
  for (std::uint64_t block = 0; block < grid.blocks[0]; ++block) {
    Grid one = grid;
    one.blocks[0] = 1;
    const auto set = [&](QuickCheckParameter parameter, std::uint64_t value) {
      std::memcpy(one.arguments[parameter].data(), &value, sizeof value);
      return value;
    };
    const std::uint64_t begin = block * stretch;
    const std::uint64_t bytes = set(kBytes, std::min(stretch, ArgumentOf(grid, kBytes) - begin));
    const CUdeviceptr right = set(kRight, ArgumentOf(grid, kRight) + begin);
    const CUdeviceptr verdict = set(kVerdict, ArgumentOf(grid, kVerdict) + block * kVerdictBytes);
    const std::byte* const got =
        at(ArgumentOf(grid, kGot) + set(kOffset, ArgumentOf(grid, kOffset) + begin), bytes);
    const bool same =
        fill < 0 ? std::memcmp(got, at(right, bytes), bytes) == 0
                 : std::to_integer<int>(*got) == fill && std::memcmp(got, got + 1, bytes - 1) == 0;
    if (same) {
      std::memset(at(verdict, kVerdictBytes), 0, kVerdictBytes);
    } else {
      (void)RunGrid(module, kernel, one, memory);
    }
  }
}

}  // namespace tunefleet::doubles
