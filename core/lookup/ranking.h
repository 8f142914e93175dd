#pragma once

#include "core/lookup/best_index.h"
#include "core/lookup/view.h"

namespace tunefleet::lookup {

// As BestIndex::FindEncoded. Answers `request`, for which `key` stands, with the nearest of
// `entries` that suits the caller. `facts` are the kernel's, or null. `recorded` is what is known
// of the caller's device from any best; it may be empty.
[[nodiscard]] Lookup FindNearest(const Entries& entries, const KernelFacts* facts,
                                 const v1::GetBestConfigRequest& request, BestKey key,
                                 const v1::Target& recorded);

}  // namespace tunefleet::lookup
