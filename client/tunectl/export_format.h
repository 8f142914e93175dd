#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tunefleet::client {

enum class ExportFormat : std::uint8_t { kT4, kKernelTuner, kCsv, kBests, kHeader, kVllm };

[[nodiscard]] inline bool HoldsTrials(ExportFormat format) { return format <= ExportFormat::kCsv; }

// From --format and the extension of --output; either may be empty. Nothing if they say no more
// than that it is JSON. Throws Error for an unknown format, and for a name that promises another
// one.
[[nodiscard]] std::optional<ExportFormat> ChooseExportFormat(const std::string& format,
                                                             const std::string& output);

}  // namespace tunefleet::client
