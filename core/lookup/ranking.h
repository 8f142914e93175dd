#pragma once

#include "core/lookup/best_index.h"
#include "core/lookup/fallback.h"
#include "core/lookup/view.h"

namespace tunefleet::lookup {

// A request, and what the index knows about it.
struct Question {
  const v1::GetBestConfigRequest& request;
  const KernelFacts* facts = nullptr;  // The kernel's, if it has any.
  std::string_view name_owner;         // As in Asker.
  const v1::Target& recorded;  // What is known of the caller's device from any best; may be empty.
  BestKey key;                 // That which the request stands for.
};

// As BestIndex::FindEncoded: the nearest of `entries` that suits the caller.
[[nodiscard]] Lookup FindNearest(const Entries& entries, Question question);

// As BestIndex::Fallbacks.
[[nodiscard]] std::vector<Fallback> ListFallbacks(const Entries& entries, Question question);

}  // namespace tunefleet::lookup
