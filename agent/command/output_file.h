#pragma once

// The files that a program writes, read and compared as a kernel's buffers are.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "agent/verify/blind_spot.h"
#include "agent/verify/contents.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

struct OutputFile {
  ElementType type = ElementType::kUint8;  // Also for text.
  Contents elements{};                     // In C's order.
  std::vector<std::int64_t> shape{};       // If a program wrote it as a .npy file.
};

// A copy of the file at `path`. Throws Failure unless it is in the format that `output` says.
[[nodiscard]] OutputFile ReadOutputFile(const ResolvedOutput& output,
                                        const std::filesystem::path& path);

// For an output that has an `expected` file.
[[nodiscard]] OutputFile OpenExpectedFile(const ResolvedOutput& output, const BlobPaths& blobs);

// Throws Failure unless `got` agrees with `right`. `source` is for messages: "the baseline".
[[nodiscard]] BlindSpot CheckOutputFile(const ResolvedOutput& output, const v1::Verify& verify,
                                        const OutputFile& got, const OutputFile& right,
                                        const std::string& source);

}  // namespace tunefleet::agent
