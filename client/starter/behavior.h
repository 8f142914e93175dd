#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/starter/outline.h"
#include "client/starter/polynomial.h"
#include "client/starter/types.h"

// What a kernel does with its threads and buffers. Its body is run once, with the most that each
// integer can be in place of its value. That is no proof, and is right for the usual ways to index.
namespace tunefleet::starter {

inline constexpr std::size_t kAxes = 3;

// Names that no source has, for what is not known until there is a launch.
[[nodiscard]] std::string BlockName(std::size_t axis);  // Threads in a block.
[[nodiscard]] std::string GridName(std::size_t axis);   // Blocks.
inline constexpr const char* kDataName = "#data";       // Above any integer that a buffer holds.
[[nodiscard]] bool IsLaunchName(const std::string& name);

struct BufferUse {
  std::vector<Polynomial> ends;  // One past each index, in the type's elements.
  Polynomial lanes = 1;
  std::size_t element_bytes = 0;
  bool has_unknown_index = false;
  int reads = 0;
  bool is_written = false;
  bool is_added_to = false;  // Atomically.
  bool holds_integers = false;
  bool is_const = false;
  bool is_shared = false;  // Among a block's threads.
};

struct AxisUse {
  bool has_threads = false;
  bool has_blocks = false;
  bool asks_block_size = false;
  // The sizes of a block that would fill a shared array, or the step from one block to the next.
  std::vector<Polynomial> fitting_blocks;
  std::vector<Polynomial> steps;  // By how much an index grows from one block to the next.
};

// `index < end`, where only the index depends on the launch.
struct Guard {
  Polynomial index;
  Polynomial end;
};

// `whole / part`, which presumably leaves no remainder.
struct Division {
  Polynomial whole;
  Polynomial part;
};

struct Behavior {
  std::map<std::string, BufferUse> buffers;  // Parameters, constant and dynamic shared memory.
  std::array<AxisUse, kAxes> axes;
  std::vector<Guard> guards;
  std::vector<Division> divisions;
  std::vector<Polynomial> repeats;   // How often a thread runs the body of each loop.
  Polynomial shared_bytes;           // Of its arrays of a fixed size.
  std::set<std::string> shaping;     // The names in indices, loops, guards and extents.
  std::set<std::string> in_extents;  // Of its own arrays.
  std::optional<Polynomial> launch_bound;
  std::vector<Polynomial> required_block;
};

struct BehaviorSetup {
  const Outline& outline;
  const TypeTable& types;
  // What macros, template parameters and integer parameters stand for: themselves, or a number.
  std::map<std::string, Polynomial> integers;
  Numbers typical;  // A value for each name, to tell which of two bounds is the larger.
};

[[nodiscard]] Behavior BehaviorOf(const Function& kernel, const BehaviorSetup& setup);

}  // namespace tunefleet::starter
