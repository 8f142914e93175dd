#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/job/flat_arguments.h"
#include "core/job/problem.h"
#include "core/job/resolved.h"

namespace tunefleet {

// The `box`, `strides` and `swizzle` of a buffer with `memory: tensor_map`, parsed. It refers to
// the argument. Failures throw Error.
class TensorMapRule {
 public:
  TensorMapRule(const FlatArgument& argument, const Problem& problem);

  // Sets the `tensor_map` of a buffer that has its `shape`, and its `count` unless `has_size`.
  // Refuses what cuTensorMapEncodeTiled would, and a map that reaches outside the buffer.
  void Resolve(const Bindings& bindings, bool has_size, ResolvedArgument& buffer) const;

 private:
  [[nodiscard]] std::vector<std::uint64_t> StridesOf(const ResolvedArgument& buffer,
                                                     const Bindings& bindings) const;
  void ResolveBox(const ResolvedArgument& buffer, const Bindings& bindings, TensorMap& map) const;

  const FlatArgument* argument_;
  std::vector<Formula> box_;
  std::vector<Formula> strides_;
  std::optional<Formula> swizzle_;
};

}  // namespace tunefleet
