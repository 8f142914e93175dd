#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/doubles/ptx/memory.h"
#include "tests/doubles/ptx/module.h"

namespace tunefleet::doubles {

// Where shared and local memory appear among generic addresses.
inline constexpr std::uint64_t kSharedWindow = std::uint64_t{1} << 44;
inline constexpr std::uint64_t kLocalWindow = std::uint64_t{2} << 44;

// What the threads of a block have in common.
struct BlockState {
  const Module& module;
  const DeviceMemory& memory;
  std::vector<std::byte> shared{};
  std::vector<std::byte> dynamic_shared{};
  bool read_host_memory = false;
};

struct Thread {
  enum class State : std::uint8_t { kRunning, kAtBarrier, kAtWarpStep, kDone };

  [[nodiscard]] std::uint64_t Get(const Operand& operand) const {
    return (registers[operand.reg] + operand.constant) ^ (operand.negated ? 1 : 0);
  }
  void Set(const Operand& operand, std::uint64_t value) { registers[operand.reg] = value; }

  // Throws the Rejection that a card gives for a wrong address.
  [[nodiscard]] std::byte* At(Space space, std::uint64_t address, std::size_t bytes);

  [[nodiscard]] const Instruction& last() const { return block->module.code[next - 1]; }

  BlockState* block = nullptr;
  State state = State::kDone;
  std::size_t next = 0;
  std::uint64_t instructions = 0;
  std::uint64_t slept_ns = 0;
  std::vector<std::uint64_t> registers{};
  std::vector<std::byte> local{};
  std::vector<std::size_t> returns{};
};

}  // namespace tunefleet::doubles
