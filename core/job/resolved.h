#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/value.h"
#include "core/expr/expression.h"
#include "core/expr/scope.h"
#include "core/job/element_type.h"
#include "tunefleet/v1/job.pb.h"

// One config on one workload and target, with nothing left to evaluate. Plan::Resolve makes it.
// None of its enums is ever *_UNSPECIFIED.
namespace tunefleet {

struct TreeFile {
  std::string content;
  bool executable = false;
};

// By path. Paths are relative, stay inside the tree, and none is the folder of another.
using FileTree = std::map<std::string, TreeFile, std::less<>>;

using CommandLine = std::vector<std::string>;

// What to compile, or for a command job what to build.
struct ResolvedBuild {
  // Hex digits. On one target, builds with the same key give the same result.
  std::string key;

  // To be written to a folder. A kernel's files have no BOM, and LF as their line ends.
  std::shared_ptr<const FileTree> files;
  std::string files_key;  // Hex digits; the same for equal trees.

  // For a kernel.
  std::string language;
  std::string source;                     // The definitions, then each source after its #line.
  std::string file_name;                  // The first source's path in `files`.
  std::vector<std::string> include_dirs;  // In `files`, whose root is "". The sources' come last.
  std::vector<std::string> options;
  std::vector<std::string> entries;  // Each once, with template arguments filled in.
  std::vector<std::string> symbols;  // Those of the arguments.
  std::string compiler;
  std::vector<std::string> libraries;

  // For a command: run in order in a copy of `files`, with ResolvedConfig::environment.
  std::vector<CommandLine> commands;
};

// All ones for host code.
struct ResolvedLaunch {
  std::array<std::uint64_t, 3> block = {1, 1, 1};  // In threads.
  std::array<std::uint64_t, 3> grid = {1, 1, 1};   // In blocks.
  std::uint64_t shared_bytes = 0;
  // In blocks; it divides the grid. Nothing leaves it to the kernel's own declaration.
  std::optional<std::array<std::uint64_t, 3>> cluster = std::nullopt;
  bool cooperative = false;
};

struct ResolvedStep {
  std::string entry;
  ResolvedLaunch launch;
  std::vector<std::size_t> arguments;  // Into ResolvedConfig::arguments, in the entry's order.
};

// Uniform in [low, high). For an integer type both are std::int64_t and all between them fit the
// type; otherwise both are doubles, and a complex number draws each part.
struct RandomContents {
  Value low;
  Value high;
  bool sorted = false;
  std::uint64_t seed = 0;
  bool usual = false;  // The job gave neither `low` nor `high`.
};

// Evaluator(expression, constants, {"i"}) gives each element.
struct ComputedContents {
  Expression expression;
  Scope constants;
};

// `count` elements of the argument's type, in a blob.
struct FileContents {
  std::string path;  // For messages.
  std::string digest;
  std::uint64_t offset_bytes = 0;
  std::uint64_t count = 0;
  // Set if the blob holds floats of this other type. Each is then rounded to the argument's.
  std::optional<ElementType> stored_type = std::nullopt;
};

// The bytes of what is passed by value. A struct has zeros in the places of its buffers.
using ScalarContents = std::vector<std::byte>;

// Where a buffer lies in another argument's memory. That argument, its owner, has no `same_as`
// itself, may come earlier or later, and holds all of the buffer.
struct SharedMemory {
  std::size_t position = 0;  // Into ResolvedConfig::arguments.
  std::uint64_t offset_bytes = 0;
};

inline constexpr std::uint64_t kPointerBytes = 8;
inline constexpr std::uint64_t kTensorMapBytes = 128;

// What ScalarContents hold. kNumbers is a vector or an array.
enum class ValueForm : std::uint8_t { kNumber, kNumbers, kNullPointer, kStruct };

struct FieldPlace {
  std::size_t position = 0;  // Into ResolvedConfig::arguments.
  std::uint64_t offset_bytes = 0;
};

// With the buffer's type and shape, what cuTensorMapEncodeTiled takes. Fastest extent first.
struct TensorMap {
  std::vector<std::uint64_t> box{};
  std::vector<std::uint64_t> stride_bytes{};  // Of every dimension but the first.
  std::uint64_t swizzle_bytes = 0;
};

struct ResolvedArgument {
  // True for all that is passed by value, and so has no memory on the device.
  [[nodiscard]] bool is_scalar() const { return std::holds_alternative<ScalarContents>(contents); }
  [[nodiscard]] std::uint64_t bytes() const { return BytesFor(type, count); }
  // Of the kernel's parameter, or the struct's field.
  [[nodiscard]] std::uint64_t passed_bytes() const {
    if (is_scalar()) return bytes();
    return tensor_map ? kTensorMapBytes : kPointerBytes;
  }

  std::string name;  // "params.x" for a field.
  ElementType type = ElementType::kFloat32;
  std::uint64_t count = 1;  // A buffer may be empty.
  v1::Access access = v1::ACCESS_READ;
  v1::Memory memory = v1::MEMORY_GLOBAL;
  std::string symbol;                // If set, no step lists it.
  std::vector<std::uint64_t> shape;  // Of a texture or tensor map, fastest extent first.

  // What it holds before a run. Nothing for local memory, and for a `write` or `scratch` buffer
  // that names no fill or file.
  std::variant<std::monostate, ScalarContents, RandomContents, ComputedContents, FileContents>
      contents;
  // Hex digits; the same for the same type, count and contents.
  std::string contents_key;

  v1::Compare compare = v1::COMPARE_NONE;  // For all but the outputs of a job that verifies.
  Tolerance tolerance;
  std::optional<FileContents> expected;
  bool against_baseline = false;  // It is compared, and no reference or file gives its answer.

  // If set, it has no memory or contents of its own and is not compared. The owner's `access`,
  // `contents` and `compare` are those of the memory as a whole.
  std::optional<SharedMemory> same_as = std::nullopt;

  ValueForm form = ValueForm::kNumber;                 // If it is_scalar().
  std::vector<FieldPlace> fields{};                    // Of a struct, whose type is uint8.
  std::uint64_t alignment = kPointerBytes;             // As a field.
  std::optional<TensorMap> tensor_map = std::nullopt;  // With MEMORY_TENSOR_MAP.
};

// All that decides whether the argument at `position` fits a kernel's parameter.
[[nodiscard]] std::string SignatureKey(const std::vector<ResolvedArgument>& arguments,
                                       std::size_t position);

// A file that a command's program must write.
struct ResolvedOutput {
  enum class Format : std::uint8_t { kRaw, kNpy, kText };

  std::string file;  // In the folder that the program runs in.
  Format format = Format::kText;
  std::optional<ElementType> type = std::nullopt;  // A raw file has one, and a .npy file may.

  v1::Compare compare = v1::COMPARE_NONE;  // As an argument's.
  // Its own. The tolerance follows from them once the file's type is known.
  std::optional<double> rtol = std::nullopt;
  std::optional<double> atol = std::nullopt;
  // Its `stored_type` is always set: for text, to uint8.
  std::optional<FileContents> expected = std::nullopt;
};

struct DeviceSettings {
  std::optional<double> power_limit_w;
  std::optional<double> sm_clock_mhz;
  std::optional<double> memory_clock_mhz;

  friend bool operator==(const DeviceSettings&, const DeviceSettings&) = default;
};

struct ResolvedConfig {
  ResolvedBuild build;
  std::vector<ResolvedStep> steps;          // At least one, but none for a command.
  std::vector<ResolvedArgument> arguments;  // As in the job; then the fields of its structs.
  std::map<std::string, std::string> environment;
  DeviceSettings device_settings;

  // For a command.
  CommandLine run;
  v1::CommandResult result;
  std::vector<ResolvedOutput> outputs{};  // None if the job's verification is off.
};

// Why a device with `limits` (as in v1::Target) would refuse it, naming the limit; nothing if it is
// within them. A limit that is not given is not checked.
[[nodiscard]] std::optional<std::string> FindExceededLimit(const ResolvedLaunch& launch,
                                                           const Values& limits);
// The same for every step, and for the memory that the arguments take.
[[nodiscard]] std::optional<std::string> FindExceededLimit(const ResolvedConfig& config,
                                                           const Values& limits);

}  // namespace tunefleet
