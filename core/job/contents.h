#pragma once

#include <optional>
#include <string>

#include "core/expr/formula.h"
#include "core/job/bindings.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

// What an argument holds before a run. Failures throw Error.
namespace tunefleet {

// Refuses a value that an integer type cannot hold. A complex one may be [real, imaginary].
[[nodiscard]] ScalarContents ResolveScalar(ElementType type, const Formula& value,
                                           const Bindings& bindings);

// A bound that is not given takes its default. `field` is the fill's.
[[nodiscard]] RandomContents ResolveRandom(const v1::Argument& argument, ElementType type,
                                           const std::optional<Formula>& low,
                                           const std::optional<Formula>& high,
                                           const Bindings& bindings, const std::string& field);

[[nodiscard]] ComputedContents ResolveComputed(const Expression& fill, const Bindings& bindings);

// For ResolvedArgument::contents_key.
[[nodiscard]] std::string ContentsKey(const ResolvedArgument& argument);

}  // namespace tunefleet
