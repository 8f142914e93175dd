#include "agent/verify/parts.h"

#include <fmt/core.h>

#include <algorithm>

namespace tunefleet::agent {
namespace {

bool GivesResult(v1::Access access) {
  return access == v1::ACCESS_WRITE || access == v1::ACCESS_READ_WRITE;
}

bool AllowsWriting(v1::Access access) {
  return GivesResult(access) || access == v1::ACCESS_SCRATCH;
}

// In their order in memory. A view of another type takes in the elements that it touches.
std::vector<Part> ViewsInto(const std::vector<ResolvedArgument>& arguments, std::size_t position,
                            bool (*is_wanted)(v1::Access)) {
  const ElementType type = arguments[position].type;
  std::vector<Part> views;
  for (const ResolvedArgument& view : arguments) {
    if (!view.same_as || view.same_as->position != position) continue;
    if (!is_wanted(view.access) || view.count == 0) continue;
    const std::size_t start = view.same_as->offset_bytes;
    const std::size_t first = CountIn(type, start);
    const std::size_t end = view.type == type
                                ? first + view.count
                                : CountIn(type, start + view.bytes() + BytesOf(type) - 1);
    views.push_back({view.name, first, std::min(end, arguments[position].count) - first});
  }
  std::ranges::stable_sort(views, {}, &Part::first);
  return views;
}

std::vector<Part> GapsBetween(const std::vector<Part>& views, std::size_t count) {
  std::vector<Part> gaps;
  std::size_t end = 0;
  for (const Part& view : views) {
    if (view.first > end) gaps.push_back({"", end, view.first - end});
    end = std::max(end, view.first + view.count);
  }
  if (count > end) gaps.push_back({"", end, count - end});
  return gaps;
}

}  // namespace

std::vector<Part> ComparedParts(const std::vector<ResolvedArgument>& arguments,
                                std::size_t position, const v1::Argument& given) {
  const ResolvedArgument& owner = arguments[position];
  std::vector<Part> parts = ViewsInto(arguments, position, GivesResult);
  if (std::ranges::all_of(parts, [&](const Part& part) { return part.count == owner.count; }))
    return {};
  if (GivesResult(given.access()) && !given.not_passed()) {
    parts.insert(parts.begin(), {owner.name, 0, owner.count});
  }
  const std::vector<Part> gaps = GapsBetween(parts, owner.count);
  parts.insert(parts.end(), gaps.begin(), gaps.end());
  return parts;
}

std::vector<Part> ReadOnlyParts(const std::vector<ResolvedArgument>& arguments,
                                std::size_t position, const v1::Argument& given) {
  if (AllowsWriting(given.access()) && !given.not_passed()) return {};
  const std::vector<Part> views = ViewsInto(arguments, position, AllowsWriting);
  if (views.empty() && AllowsWriting(given.access())) return {};
  return GapsBetween(views, arguments[position].count);
}

std::string KeyOfParts(const std::vector<Part>& parts) {
  std::string key;
  for (const Part& part : parts) key += fmt::format(" {}:{}+{}", part.name, part.first, part.count);
  return key;
}

}  // namespace tunefleet::agent
