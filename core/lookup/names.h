#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/lookup/kernel_facts.h"

namespace tunefleet::lookup {

// One version of a kernel.
struct KernelVersion {
  std::string_view hash;
  const KernelFacts* facts = nullptr;
};

// It points into the version that it names.
struct NameMeaning {
  std::string_view kernel_hash;
  std::string_view owner;
};

// A job's name belongs to the first of the submitters who have had a best under it. It means the
// version that they submitted last, among those that have had one: so an edit takes the name over
// with its first best, and a revoke does not hand it back. Nothing if no series has had such a
// best.
[[nodiscard]] std::optional<NameMeaning> MeaningOfName(std::string_view name,
                                                       std::span<const KernelVersion> versions);

}  // namespace tunefleet::lookup
