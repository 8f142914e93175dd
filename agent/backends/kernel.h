#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tunefleet::agent {

using Dim3 = std::array<std::uint64_t, 3>;

// The shape of a GPU launch. Host code ignores it.
struct Geometry {
  Dim3 grid = {1, 1, 1};   // In blocks.
  Dim3 block = {1, 1, 1};  // In threads.

  friend auto operator<=>(const Geometry&, const Geometry&) = default;
};

// The type of a scalar, or of a texture's elements: float16 is {kFloat, 2}, complex64 is
// {kComplex, 8}, bool is {kUnsigned, 1}.
struct NumberType {
  enum class Kind : std::uint8_t { kSigned, kUnsigned, kFloat, kBfloat, kComplex };
  Kind kind = Kind::kUnsigned;
  std::size_t bytes = 1;
};

class Buffer;

// One positional argument of a launch.
struct Argument {
  enum class Kind : std::uint8_t {
    kScalar,   // `value`, of `type`.
    kBuffer,   // A pointer to `bytes` of `buffer`, from `offset`.
    kTexture,  // The same range as a texture of `type` and `shape`.
    kLocal,    // OpenCL only: `bytes` of local memory.
  };

  Kind kind = Kind::kScalar;
  std::string name{};  // For messages.
  NumberType type{};
  std::vector<std::byte> value{};
  Buffer* buffer = nullptr;
  std::size_t offset = 0;  // A multiple of kBufferAlignment suits every device.
  std::size_t bytes = 0;
  std::vector<std::uint64_t> shape{};  // A texture's width, height and depth. A 1D one needs none.
};

// One launch of one entry point.
struct Step {
  std::string entry;  // As in CompileRequest::entries.
  Geometry geometry{};
  std::size_t shared_bytes = 0;  // CUDA's dynamic shared memory.
  std::vector<Argument> arguments{};
};

// What the compiler tells about one of an entry point's parameters.
struct KernelParameter {
  enum class Kind : std::uint8_t {
    kUnknown,    // Only the size is known.
    kPointer,    // Takes a buffer.
    kReference,  // Takes a buffer, or a scalar by its address: Fortran's default, or C++'s `&`.
    kInteger,
    kIntegerOrPointer,  // PTX does not always tell a pointer from a 64-bit integer.
    kFloat,
    kLocal,
    kTexture,
  };

  Kind kind = Kind::kUnknown;
  std::size_t bytes = 0;        // Of a scalar; 0 if unknown.
  std::string type_name{};      // For messages; may be empty.
  std::size_t float_bytes = 0;  // 4 for a pointer to floats, 8 for one to doubles, else 0.
};

// What the compiler tells about an entry point. Each part is absent where it cannot tell.
struct KernelInfo {
  std::string entry;
  std::string symbol{};  // The entry's name in the compiled code.
  std::optional<std::vector<KernelParameter>> parameters{};
  std::optional<KernelParameter> result{};     // Host code: what it returns; void has 0 bytes.
  std::optional<std::int64_t> registers{};     // For each thread.
  std::optional<std::int64_t> spill_bytes{};   // Stores and loads together, for each thread.
  std::optional<std::int64_t> shared_bytes{};  // Static, for each block.
};

// Says how `arguments` fail to fit the kernel's parameters, naming the argument; nothing if they
// fit as far as is known. Reads only each argument's kind, name, type and shape, so it needs no
// device.
[[nodiscard]] std::optional<std::string> FindSignatureMismatch(
    const KernelInfo& kernel, const std::vector<Argument>& arguments);

}  // namespace tunefleet::agent
