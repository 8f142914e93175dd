#include "tests/doubles/ptx/grid.h"

#include <algorithm>
#include <optional>
#include <span>

#include "tests/doubles/ptx/numbers.h"
#include "tests/doubles/ptx/thread.h"

namespace tunefleet::doubles {
namespace {

using State = Thread::State;
using Warp = std::span<Thread>;

constexpr std::size_t kWarpSize = 32;
constexpr int kTimeSlice = 10'000;  // So that a thread may spin on another's flag.
constexpr std::uint64_t kClockReadingNs = 1000;

void RunSlice(Thread& thread) {
  const std::vector<Instruction>& code = thread.block->module.code;
  for (int i = 0; i < kTimeSlice && thread.state == State::kRunning; ++i) {
    const Instruction& instruction = code.at(thread.next++);
    ++thread.instructions;
    if ((thread.Get(instruction.guard) & 1) == 0) continue;
    if (instruction.reads_clock) {
      thread.registers[kClock] = thread.instructions + (thread.slept_ns += kClockReadingNs);
    }
    instruction.execute(thread, instruction);
  }
}

std::uint32_t LanesWhere(Warp warp, auto condition) {
  std::uint32_t lanes = 0;
  for (std::size_t i = 0; i < warp.size(); ++i) lanes |= condition(warp[i]) ? 1U << i : 0;
  return lanes;
}

// What a warp instruction gives a lane, and for a shuffle whether its source was in range.
struct WarpResult {
  std::uint64_t value = 0;
  bool in_range = false;
};

WarpResult Shuffle(Warp warp, int lane) {
  const Instruction& in = warp[lane].last();
  const int b = static_cast<int>(warp[lane].Get(in.operands[in.first_group + 1]) & 31);
  const std::uint64_t c = warp[lane].Get(in.operands[in.first_group + 2]);
  const int segment = static_cast<int>(c >> 8 & 31);
  const int edge = (lane & segment) | (static_cast<int>(c) & 31 & ~segment);
  int source = (lane & segment) | (b & ~segment);
  if (in.Has("up")) source = lane - b;
  if (in.Has("down")) source = lane + b;
  if (in.Has("bfly")) source = lane ^ b;
  const bool in_range = in.Has("up") ? source >= edge : source <= edge;
  if (!in_range) source = lane;
  if (source >= std::ssize(warp) || warp[source].state != State::kAtWarpStep) return {0, in_range};
  const Instruction& theirs = warp[source].last();
  return {warp[source].Get(theirs.operands.at(theirs.first_group)), in_range};
}

WarpResult Combine(Warp warp, std::uint32_t members, const Instruction& in) {
  const auto input = [](const Thread& thread) { return thread.Get(thread.last().operands.at(1)); };
  std::optional<Integer> total;
  std::uint32_t ballot = 0;
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if ((members >> lane & 1) == 0) continue;
    const Integer x = ToInteger(input(warp[lane]), in.type);
    ballot |= static_cast<std::uint32_t>(x & 1) << lane;
    total = !total                           ? x
            : in.Has("add")                  ? *total + x
            : in.Has("min")                  ? std::min(*total, x)
            : in.Has("max")                  ? std::max(*total, x)
            : in.Has("xor")                  ? *total ^ x
            : in.Has("and") || in.Has("all") ? *total & x
                                             : *total | x;
  }
  if (in.Has("uni")) return {ballot == 0 || ballot == members};
  return {in.Has("ballot") ? ballot : static_cast<std::uint64_t>(total.value_or(0))};
}

// Carries out each warp instruction whose lanes have all come. False if there is none.
bool StepWarp(Warp warp) {
  const std::uint32_t alive = LanesWhere(warp, [](auto& t) { return t.state != State::kDone; });
  const std::uint32_t here =
      LanesWhere(warp, [](auto& t) { return t.state == State::kAtWarpStep; });
  if (here == 0) return false;
  std::array<std::optional<WarpResult>, kWarpSize> results;
  for (int lane = 0; lane < std::ssize(warp); ++lane) {
    if ((here >> lane & 1) == 0) continue;
    const Instruction& in = warp[lane].last();
    const std::uint32_t alike =
        here & LanesWhere(warp, [&](const Thread& other) {
          return other.state == State::kAtWarpStep && other.last().words[0] == in.words[0];
        });
    const auto members = static_cast<std::uint32_t>(warp[lane].Get(in.operands.back()) & alive);
    if (in.words[0] == "activemask") {
      results[lane] = {alike};
    } else if ((members & ~alike) == 0) {
      results[lane] = in.Has("warp")          ? WarpResult()
                      : in.words[0] == "shfl" ? Shuffle(warp, lane)
                                              : Combine(warp, members, in);
    }
  }
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    if (!results[lane]) continue;
    const Instruction& in = warp[lane].last();
    if (!in.Has("warp")) warp[lane].Set(in.operands[0], results[lane]->value);
    if (in.first_group == 2) warp[lane].Set(in.operands[1], results[lane]->in_range ? 1 : 0);
    warp[lane].state = State::kRunning;
  }
  return std::ranges::any_of(results, [](auto& result) { return result.has_value(); });
}

// False if no thread waits at the barrier.
bool PassBarrier(std::span<Thread> threads) {
  std::uint64_t waiting = 0;
  std::uint64_t votes = 0;
  for (const Thread& thread : threads) {
    if (thread.state == State::kAtWarpStep) {
      throw Rejection{CUDA_ERROR_LAUNCH_TIMEOUT, "found a warp that waits for itself"};
    }
    if (thread.state != State::kAtBarrier) continue;
    ++waiting;
    votes += thread.Get(thread.last().operands.back()) & 1;
  }
  for (Thread& thread : threads) {
    if (thread.state != State::kAtBarrier) continue;
    thread.state = State::kRunning;
    const Instruction& in = thread.last();
    if (in.operands.size() == 1) continue;
    thread.Set(in.operands[0], in.Has("popc") ? votes
                               : in.Has("or") ? votes > 0
                                              : votes == waiting);
  }
  return waiting > 0;
}

Warp WarpFrom(std::span<Thread> threads, std::size_t first) {
  return threads.subspan(first, std::min(kWarpSize, threads.size() - first));
}

void RunBlock(std::span<Thread> threads) {
  for (bool busy = true; busy || PassBarrier(threads);) {
    busy = false;
    for (std::size_t first = 0; first < threads.size(); first += kWarpSize) {
      const Warp warp = WarpFrom(threads, first);
      for (Thread& thread : warp) RunSlice(thread);
      busy |= StepWarp(warp) || std::ranges::count(warp, State::kRunning, &Thread::state) > 0;
    }
  }
}

void SetPlace(Thread& thread, FixedRegister place, FixedRegister shape, std::uint64_t index,
              const std::array<unsigned, 3>& sizes) {
  for (std::size_t axis = 0; axis < sizes.size(); index /= sizes[axis++]) {
    thread.registers[place + axis] = index % sizes[axis];
    thread.registers[shape + axis] = sizes[axis];
  }
}

Thread NewThread(BlockState& block, const Grid& grid, std::size_t index) {
  Thread thread{.block = &block,
                .registers = std::vector<std::uint64_t>(block.module.registers),
                .local = std::vector<std::byte>(block.module.local_bytes)};
  const std::uint64_t lane_bit = std::uint64_t{1} << index % kWarpSize;
  thread.registers[kLane] = index % kWarpSize;
  thread.registers[kWarp] = index / kWarpSize;
  thread.registers[kLanesBelow] = lane_bit - 1;
  thread.registers[kLanesUpTo] = 2 * lane_bit - 1;
  thread.registers[kLanesFrom] = ~(lane_bit - 1);
  thread.registers[kLanesAbove] = ~(2 * lane_bit - 1);
  thread.registers[kDynamicBytes] = grid.dynamic_shared_bytes;
  for (std::size_t axis = 0; axis < grid.cluster.size(); ++axis) {
    thread.registers[kClusterShape + axis] = std::max(grid.cluster[axis], 1U);
  }
  SetPlace(thread, kThread, kBlockShape, index, grid.threads);
  return thread;
}

}  // namespace

Effort RunGrid(const Module& module, const Function& kernel, const Grid& grid,
               const DeviceMemory& memory) {
  BlockState block{module, memory};
  std::vector<Thread> threads;
  while (threads.size() < std::size_t{grid.threads[0]} * grid.threads[1] * grid.threads[2]) {
    Thread& thread = threads.emplace_back(NewThread(block, grid, threads.size()));
    for (std::size_t i = 0; i < grid.arguments.size(); ++i) {
      std::ranges::copy(grid.arguments[i], &thread.local[kernel.parameters[i].constant]);
    }
  }

  Effort effort;
  const std::uint64_t blocks = std::uint64_t{grid.blocks[0]} * grid.blocks[1] * grid.blocks[2];
  for (std::uint64_t index = 0; index < blocks; ++index) {
    block.shared.assign(module.shared_bytes, std::byte{0xcd});
    block.dynamic_shared.assign(grid.dynamic_shared_bytes, std::byte{0xcd});
    for (Thread& thread : threads) {
      SetPlace(thread, kBlock, kGridShape, index, grid.blocks);
      thread.state = State::kRunning;
      thread.next = kernel.start;
      thread.instructions = thread.slept_ns = 0;
      thread.returns.clear();
    }
    RunBlock(threads);
    for (std::size_t first = 0; first < threads.size(); first += kWarpSize) {
      std::uint64_t most = 0;
      for (const Thread& thread : WarpFrom(threads, first)) {
        most = std::max(most, thread.instructions);
        effort.longest_sleep_ns = std::max(effort.longest_sleep_ns, thread.slept_ns);
      }
      effort.warp_instructions += most;
      effort.longest_instructions = std::max(effort.longest_instructions, most);
    }
  }
  effort.read_host_memory = block.read_host_memory;
  return effort;
}

}  // namespace tunefleet::doubles
