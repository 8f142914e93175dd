#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/value.h"
#include "core/lookup/best_index.h"

// What the two kinds of C header share.
namespace tunefleet::client {

// Whether a header may be compiled for a device and toolkit.
using TargetTest = std::function<bool(const std::string& device, const std::string& toolkit)>;

// A header cannot tell an architecture's devices and toolkits apart. A device without a best may be
// of any architecture. Null if there is no such evidence.
[[nodiscard]] const v1::Evidence* FindEvidenceInArchitecture(const BestSet& set,
                                                             const v1::Best& best,
                                                             const Values& workload,
                                                             const TargetTest& is_meant);

// The end of a name.
[[nodiscard]] std::string AsIdentifier(std::string text);

// Without anything that could end the comment or its line, or start a trigraph.
[[nodiscard]] std::string AsComment(std::string text);

[[nodiscard]] std::string AsStringLiteral(std::string_view text);

// A string is quoted, and a boolean is 1 or 0.
[[nodiscard]] std::string AsLiteral(const Value& value);

// Leaves out the compilers that see only kernels.
inline constexpr std::string_view kIfHostCode =
    "#if !defined(__OPENCL_VERSION__) && !defined(__OPENCL_C_VERSION__) && \\\n"
    "    !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)\n";

}  // namespace tunefleet::client
