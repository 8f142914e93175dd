#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/number_type.h"

namespace tunefleet::agent {

using Dim3 = std::array<std::uint64_t, 3>;

// The shape of a GPU launch. Host code ignores it.
struct Geometry {
  Dim3 grid = {1, 1, 1};   // In blocks.
  Dim3 block = {1, 1, 1};  // In threads.

  friend auto operator<=>(const Geometry&, const Geometry&) = default;
};

class Buffer;

// One positional argument of a launch, or a field of one.
struct Argument {
  enum class Kind : std::uint8_t {
    kScalar,       // `value`, of `type`.
    kBuffer,       // A pointer to `bytes` of `buffer`, from `offset`.
    kTexture,      // The same range as a texture of `type` and `shape`.
    kLocal,        // OpenCL only: `bytes` of local memory.
    kNumbers,      // `value`: a vector or an array of `type`.
    kNullPointer,  // `value` is its zeros.
    kStruct,       // `value`, in which each of `fields` that has no value has yet to be filled in.
    kTensorMap,    // CUDA only: a buffer's range as a CUtensorMap of `type` and `shape`.
  };

  // The bytes by which a kernel knows a buffer, a texture or a tensor map.
  using HandleOf = std::function<std::vector<std::byte>(const Argument&)>;

  // What the kernel's parameter holds.
  [[nodiscard]] std::vector<std::byte> Packed(const HandleOf& handle_of) const;

  Kind kind = Kind::kScalar;
  std::string name{};  // For messages.
  NumberType type{};
  std::vector<std::byte> value{};
  Buffer* buffer = nullptr;
  std::size_t offset = 0;  // A multiple of kBufferAlignment suits every device.
  std::size_t bytes = 0;
  std::vector<std::uint64_t> shape{};  // Width, height and so on. A 1D texture needs none.

  std::vector<Argument> fields{};
  std::size_t field_offset = 0;  // In the struct that it is a field of.
  std::size_t alignment = 1;     // Of a struct or a field.

  // For a tensor map, as cuTensorMapEncodeTiled takes them.
  std::vector<std::uint64_t> box{};
  std::vector<std::uint64_t> stride_bytes{};
  std::size_t swizzle_bytes = 0;
};

// One launch of one entry point.
struct Step {
  std::string entry;  // As in CompileRequest::entries.
  Geometry geometry{};
  std::size_t shared_bytes = 0;  // CUDA's dynamic shared memory.
  std::vector<Argument> arguments{};
  std::optional<Dim3> cluster{};  // In blocks. Default: what the kernel declares, if anything.
  bool cooperative = false;
  bool spreads_clusters = false;  // Over the multiprocessors, rather than as the driver prefers.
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
    kValue,  // A vector, a struct or a typedef of OpenCL's, none of which can be a buffer.
    kTensorMapPointer,  // Takes a tensor map by its address in device memory.
    kOpaque,            // Takes nothing: a sampler, or a SIMD register.
    kBits,              // A field: one byte of a bit field.
  };

  // How host code takes a struct or a union by value.
  enum class Passing : std::uint8_t {
    kUntold,
    kInPlace,
    kByAddress,  // C++ does so if the type has its own destructor or way of being copied.
  };

  Kind kind = Kind::kUnknown;
  std::size_t bytes = 0;               // Of what is passed by value; 0 if unknown.
  std::string type_name{};             // For messages; may be empty.
  std::optional<NumberType> number{};  // What it points to, or what a class or vector stands for.
  std::vector<KernelParameter> fields{};  // Of a struct or a union, or of one that it refers to.
  bool is_union = false;
  std::size_t alignment = 1;
  Passing passing = Passing::kUntold;
  std::size_t offset = 0;  // Of a field, in what holds it.
  std::size_t count = 1;   // Of a field that is an array. The rest then describes one element.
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
  std::string launch_facts{};                  // A JIT's: see agent/worker/launch_facts.h.
};

// Says how `arguments` fail to fit the kernel's parameters, naming the argument; nothing if they
// fit as far as is known. It looks at no buffer, so it needs no device.
[[nodiscard]] std::optional<std::string> FindSignatureMismatch(
    const KernelInfo& kernel, const std::vector<Argument>& arguments);

// For arguments that fit a host function: why one of them still cannot be passed to it.
[[nodiscard]] std::optional<std::string> FindHostCallObstacle(
    const KernelInfo& kernel, const std::vector<Argument>& arguments);

// For arguments that fit: what was taken on trust, as "the fields of params".
[[nodiscard]] std::vector<std::string> UncheckedAspects(const KernelInfo& kernel,
                                                        const std::vector<Argument>& arguments);

}  // namespace tunefleet::agent
