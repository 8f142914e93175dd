#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "agent/verify/elements.h"
#include "agent/verify/right_output.h"
#include "core/job/resolved.h"

namespace tunefleet::agent {

// Writes one output of the baseline or the reference to a folder, where it outlasts the worker.
class Recording {
 public:
  // `data` is what the first compared run left in the argument at `position`.
  Recording(const std::filesystem::path& folder, std::size_t position,
            const ResolvedArgument& argument, const ChunkedData& data);

  // True if some elements hold the poison or a NaN, so that only a second run can tell who wrote
  // them.
  [[nodiscard]] bool NeedsSecondRun() const { return !unwritten_.empty(); }

  // `data` is from a run that started with the probe. Throws Failure if a float was added to.
  void AddSecondRun(const ChunkedData& data);

  // Throws Failure if no element was written.
  void RequireWritten() const;

  void Finish() const;

  // What an earlier Recording wrote, in the type of `argument`. `source` and `data` are as for
  // RightOutput. Throws Failure if that type cannot hold the values.
  [[nodiscard]] static RightOutput Read(const std::filesystem::path& folder, std::size_t position,
                                        const ResolvedArgument& argument, std::string source,
                                        const InputData& data);

 private:
  std::filesystem::path folder_;
  std::size_t position_;
  std::string name_;
  ElementType type_;
  Tolerance tolerance_;
  std::string unwritten_;  // As RightOutput takes it. Empty while no element is.
};

}  // namespace tunefleet::agent
