#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "core/expr/operand.h"
#include "core/expr/workspace.h"

namespace tunefleet::expr {

// A function that expressions can call. Failures throw Error with only the cause.
struct Function {
  void RequireArgumentCount(std::size_t count) const;

  std::string_view name;
  std::size_t fewest_arguments = 1;
  std::size_t most_arguments = 1;
  Operand (*call)(std::span<const Operand> arguments, Workspace& workspace) = nullptr;
  // The truth of an item after which it reads no further, so that a generator stops there too.
  std::optional<bool> stops_at = std::nullopt;
};

// `name` may start with "math.". Throws Error, with a suggestion, if there is no such function.
[[nodiscard]] const Function& FunctionNamed(std::string_view name);

}  // namespace tunefleet::expr
