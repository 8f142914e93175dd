#pragma once

// PTX, parsed for the interpreter. Every function has registers and local memory of its own within
// a thread, so there are calls but no recursion. Parameters lie in local memory.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/doubles/ptx/memory.h"

namespace tunefleet::doubles {

struct Type {
  char kind = 0;  // 'b', 'u', 's', 'f', 'h' for bf16, 'p' for pred; 0 if it is no type.
  int bits = 0;   // Of one lane.
  int lanes = 1;  // 2 for f16x2.

  [[nodiscard]] static Type Named(std::string_view name);
  [[nodiscard]] bool is_float() const { return kind == 'f' || kind == 'h'; }
  [[nodiscard]] std::size_t bytes() const { return bits * lanes / 8; }
};

// The registers that every thread starts with. Those for x are followed by y and z.
enum FixedRegister : std::uint32_t {
  kZero,
  kSink,
  kClock,
  kLane,
  kWarp,
  kLanesBelow,
  kLanesUpTo,
  kLanesFrom,
  kLanesAbove,
  kDynamicBytes,
  kThread,
  kBlockShape = kThread + 3,
  kBlock = kBlockShape + 3,
  kGridShape = kBlock + 3,
  kClusterShape = kGridShape + 3,
  kFixedRegisters = kClusterShape + 3,
};

// A register plus a constant, which covers numbers, addresses and labels too.
struct Operand {
  std::uint32_t reg = kZero;
  bool negated = false;
  std::uint64_t constant = 0;
  std::size_t bytes = 0;  // Of the variable that it names.
};

enum class Space : std::uint8_t { kGeneric, kGlobal, kShared, kLocal };

struct Thread;

struct Instruction {
  void (*execute)(Thread&, const Instruction&) = nullptr;
  Operand guard{.constant = 1};
  std::vector<Operand> operands{};  // Those in braces are spread out.
  std::size_t first_group = 0;      // How many operands stand before the first comma.
  Type type{};                      // The first that it names,
  Type source_type{};               // and the last.
  Space space = Space::kGeneric;
  bool reads_clock = false;
  std::size_t variant = 0;           // What `execute` needs of the words, worked out once.
  std::vector<std::string> words{};  // "ld", "global", "f32".
  std::string target{};              // A label, or the function that it calls.

  [[nodiscard]] bool Has(std::string_view word) const;
};

struct Function {
  bool is_kernel = false;
  std::size_t start = 0;
  std::vector<Operand> results{};
  std::vector<Operand> parameters{};
  std::size_t shared_bytes = 0;  // Of the variables that it declares itself.
  std::uint64_t most_threads = 1024;
  std::array<unsigned, 3> cluster{};  // Zeros unless it declares one.
  unsigned most_cluster_blocks = 16;
  bool needs_cluster = false;
  bool lacks_instructions = false;  // It has some that the interpreter lacks.
};

struct Module {
  // Dynamic shared memory starts here, after every static variable.
  static constexpr std::uint64_t kDynamicSharedStart = 1 << 19;

  // Puts the module's variables into `memory`. Throws Rejection for what it cannot read.
  Module(std::string_view ptx, DeviceMemory& memory);

  std::string target;  // "sm_80".
  std::vector<Instruction> code;
  std::map<std::string, Function> functions;
  std::map<std::string, Operand> globals;
  std::uint32_t registers = kFixedRegisters;
  std::size_t local_bytes = 0;
  std::size_t shared_bytes = 0;
};

}  // namespace tunefleet::doubles
