#pragma once

#include <algorithm>
#include <array>

#include "client/starter/names.h"
#include "client/starter/outline.h"
#include "client/starter/preprocessor.h"
#include "client/starter/questions.h"

// All that is found out about one kernel, and the steps that find it, in their order.
namespace tunefleet::starter {

// A number that the job gives, or could give.
struct Knob {
  // kDefault is a macro under #ifndef, and kFixed one that no job can override.
  enum Origin : std::uint8_t { kUndefined, kDefault, kFixed, kTemplate, kArgument, kInvented };
  // All of kSize have the same value. kSetting is any other part of the problem.
  enum Role : std::uint8_t { kParameter, kSize, kSetting, kNone };

  [[nodiscard]] bool is_compiled_in() const { return origin < kArgument; }

  std::string name;  // In the job.
  Origin origin = kUndefined;
  std::optional<std::int64_t> given = {};  // By the source.
  Meaning meaning = MeaningOf(name);
  std::int64_t value = given.value_or(meaning.usual);  // The baseline's, or the workload's.
  Role role = kNone;
  std::set<std::int64_t> values = {};  // A parameter's.
};

// An argument, a field of one, or a __constant__ variable.
struct Slot {
  Variable variable;
  std::string path;  // "p.rows"
  bool is_buffer = false;
  Type type = {};  // Of a buffer, what it points to.
  std::vector<Slot> fields = {};
  std::string knob = {};  // That of an integer.
};

struct BufferUse {
  std::vector<Polynomial> ends = {};  // In bytes, one past each access.
  Polynomial element_bytes = 1;
  int reads = 0;
  bool is_written = false;
  bool is_added_to = false;  // Atomically.
  bool is_lost = false;      // An index could not be followed.
  bool is_shared = false;    // Among a block's threads.
};

inline constexpr std::size_t kAxes = 3;
inline constexpr const char* kDynamicShared = "#shared";  // A buffer's name.

// Names that no source has stand for the threads in a block, and the blocks, until the launch.
[[nodiscard]] inline std::string BlockName(std::size_t axis) { return {'#', 'b', "xyz"[axis]}; }
[[nodiscard]] inline std::string GridName(std::size_t axis) { return {'#', 'g', "xyz"[axis]}; }

[[nodiscard]] inline bool NamesLaunch(const Polynomial& value, std::string_view prefix = "#") {
  return std::ranges::any_of(value.Names(), [&](auto& name) { return name.starts_with(prefix); });
}

struct Axis {
  bool has_threads = false;
  bool has_blocks = false;
  bool asks_block_size = false;
  std::vector<Polynomial> fitting_blocks = {};  // Each fills a shared array, or a block's step.

  Polynomial block = 1;
  Polynomial extent = 1;     // What the blocks have to cover.
  Polynomial per_block = 1;  // How much of it each covers.
};

struct Study {
  using Pair = std::pair<Polynomial, Polynomial>;

  [[nodiscard]] const Knob* FindKnob(const std::string& name) const;
  [[nodiscard]] bool NamesAny(const Polynomial& value, Knob::Role role) const;
  [[nodiscard]] double Typical(const Polynomial& value) const;  // At the baseline.
  [[nodiscard]] Polynomial Resolve(Polynomial value) const;     // Without the launch's names.
  [[nodiscard]] Polynomial BlockThreads() const;
  [[nodiscard]] Polynomial Points() const;  // The size of a buffer whose indices were lost.
  [[nodiscard]] Type TypeOf(const std::string& lvalue, TokenSpan spelled) const;

  const Language& language;
  const Preprocessed& source;
  const Outline& outline;
  const Function& kernel;
  Questions& questions;

  std::set<std::string> reached = {};  // The tokens of the kernel, and of all that it uses.
  std::vector<Knob> knobs = {};
  std::map<std::string, std::string> types = {};  // For the job to give; empty if unknown.
  Tokens template_arguments = {};
  Tokens options = {};
  std::vector<std::int64_t> launched_block = {};  // As the source's own launch has it.
  std::vector<Slot> slots = {};

  std::map<std::string, BufferUse> buffers = {};  // By path.
  std::array<Axis, kAxes> axes = {};
  std::vector<Pair> guards = {};         // first < second, where only the first varies by block.
  std::vector<Pair> divisions = {};      // first / second, presumably without a remainder.
  std::vector<Polynomial> repeats = {};  // How often a thread runs the body of each loop.
  std::map<std::string, Polynomial> shared_arrays = {};  // Their bytes.
  std::set<std::string> shaping = {};                    // The names in indices, loops and guards.
  std::map<std::string, std::vector<Polynomial>> attributes = {};  // Such as __launch_bounds__.

  Tokens constraints = {};
};

// Finds the knobs and the slots. `has_compiler`: Questions::undefined is complete.
void ReadSignature(Study& study, bool has_compiler);

// Runs the body once, with the most that each integer can be in place of its value. That is no
// proof, and is right for the usual ways to index.
void FollowIndices(Study& study);

// Gives each knob its role and values, and sizes at which a run is short; then the launch and the
// constraints.
void GuessLaunch(Study& study);

// The elements of `unit` bytes that a buffer needs. Only if it has one for each block or the like
// do they depend on the config.
[[nodiscard]] Polynomial SizeOf(const Study& study, const std::string& path, double unit);

}  // namespace tunefleet::starter
