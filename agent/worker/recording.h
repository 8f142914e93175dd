#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "agent/worker/elements.h"
#include "agent/worker/right_output.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

// Writes one output of the baseline or the reference to a folder, where it outlasts the worker.
class Recording {
 public:
  // `data` is what the first compared run left in the argument at `position`.
  Recording(const std::filesystem::path& folder, std::size_t position,
            const ResolvedArgument& argument, const ChunkedData& data);

  // True if some integers equal the poison, so that only a second run can tell who wrote them.
  [[nodiscard]] bool NeedsSecondRun() const;
  void AddSecondRun(const ChunkedData& data);

  [[nodiscard]] bool WroteNothing() const;

  void Finish() const;

  // What an earlier Recording wrote. `source` is as for RightOutput.
  [[nodiscard]] static RightOutput Read(const std::filesystem::path& folder, std::size_t position,
                                        const ResolvedArgument& argument, std::string source);

 private:
  std::filesystem::path folder_;
  std::size_t position_;
  ElementType type_;
  std::string unwritten_;  // As RightOutput takes it. Empty while no element is.
};

}  // namespace tunefleet::agent
