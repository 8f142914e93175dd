#include "core/lookup/names.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tunefleet::lookup {

std::optional<NameMeaning> MeaningOfName(std::string_view name,
                                         std::span<const KernelVersion> versions) {
  const auto is_meant = [&](const KernelFacts::Name& each) {
    return each.front()->rules().name() == name;
  };
  const auto seniority = [](const KnownSeries* series) {
    return std::tuple(!series->has_published, series->first_best_id, series->id);
  };
  const KnownSeries* first = nullptr;
  for (const KernelVersion& version : versions) {
    const auto senior = std::ranges::find_if(version.facts->names(), is_meant);
    if (senior == version.facts->names().end()) continue;
    const KnownSeries* oldest = std::ranges::min(*senior, {}, seniority);
    if (first == nullptr || seniority(oldest) < seniority(first)) first = oldest;
  }
  if (first == nullptr) return std::nullopt;

  NameMeaning meaning = {.kernel_hash = {}, .owner = first->owner};
  std::pair<std::int64_t, std::int64_t> newest = {-1, 0};
  for (const KernelVersion& version : versions) {
    for (const KernelFacts::Name& each : version.facts->names()) {
      const KnownSeries& head = *each.front();
      const std::pair age(head.job_id, head.id);
      if (!is_meant(each) || head.owner != first->owner || age <= newest) continue;
      newest = age;
      meaning.kernel_hash = version.hash;
    }
  }
  return meaning;
}

}  // namespace tunefleet::lookup
