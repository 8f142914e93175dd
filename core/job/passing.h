#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "core/job/bindings.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

// How parameters and `specialize` values reach a kernel.
namespace tunefleet {

struct PassedName {
  std::string name;
  v1::Passing passing = v1::PASSING_MACRO;  // Never PASSING_UNSPECIFIED.
};

// The job's `specialize` values and then its parameters, for a kernel in `language` with these
// entry points. Nothing reaches a command, whose language is empty, but through placeholders.
[[nodiscard]] std::vector<PassedName> PassedNames(const v1::Job& job, std::string_view language,
                                                  const std::vector<std::string>& entries);

// Throws Error for an `as` that the job's language or the parameter's values do not allow.
void CheckPassing(const v1::Job& job);

// Those that the source sees. Throws Error for one that is missing or spans lines.
[[nodiscard]] Values PassedValues(const std::vector<PassedName>& names, const Bindings& bindings);

// The lines that go above the source. Throws Error for a value that is missing or spans lines.
[[nodiscard]] std::string DefinitionLines(const std::vector<PassedName>& names,
                                          std::string_view language, const Bindings& bindings);

// Throws Error for a setting that is not a positive number.
[[nodiscard]] DeviceSettings DeviceSettingsOf(const std::vector<PassedName>& names,
                                              const Values& config);

// "scale<float, 128>" for "scale<T, block_x>".
[[nodiscard]] std::string ExpandEntry(std::string_view entry, const Bindings& bindings);

// Kernel Tuner's convention in CUDA: `source` with each `#pragma unroll NAME` blanked whose unroll
// factor is 0.
[[nodiscard]] std::string DropUnrollPragmas(std::string source,
                                            const std::vector<PassedName>& names,
                                            const Bindings& bindings);

}  // namespace tunefleet
