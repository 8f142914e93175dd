#pragma once

#include <optional>
#include <string>

#include "core/expr/formula.h"
#include "core/job/bindings.h"
#include "core/job/flat_arguments.h"
#include "core/job/resolved.h"

// What an argument holds before a run. Failures throw Error.
namespace tunefleet {

// A bound that is not given takes its default.
[[nodiscard]] RandomContents ResolveRandom(const FlatArgument& argument, ElementType type,
                                           const std::optional<Formula>& low,
                                           const std::optional<Formula>& high,
                                           const Bindings& bindings);

[[nodiscard]] ComputedContents ResolveComputed(const Expression& fill, const Bindings& bindings);

// For ResolvedArgument::contents_key.
[[nodiscard]] std::string ContentsKey(const ResolvedArgument& argument);

}  // namespace tunefleet
