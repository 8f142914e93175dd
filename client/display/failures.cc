#include "client/display/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "client/display/phrases.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMostCauses = 10;
constexpr std::size_t kCauseWidth = 240;

}  // namespace

std::string FailureText(const v1::Trial& trial, std::span<const std::string> order) {
  return fmt::format("{} with {}\n  {}", ToWord(trial.measurement().status()),
                     ValuesText(FromProto(trial.config()), order),
                     OneLine(CauseOf(trial.measurement().message()), kCauseWidth));
}

void Failures::Add(const v1::Trial& trial) {
  const v1::Measurement& measurement = trial.measurement();
  if (measurement.status() == v1::TRIAL_STATUS_OK) return;
  Group& group = groups_[CauseKey(ToWord(measurement.status()), measurement.message())];
  if (group.count++ == 0) group.example = trial;
}

std::string Failures::Render(std::span<const std::string> order) const {
  if (groups_.empty()) return "";
  std::vector<const Group*> groups;
  groups.reserve(groups_.size());
  for (const auto& [cause, group] : groups_) groups.push_back(&group);
  std::ranges::stable_sort(groups, std::greater(), &Group::count);
  std::string text = "Failures:\n";
  for (const Group* group : std::span(groups).first(std::min(groups.size(), kMostCauses))) {
    const v1::Measurement& measurement = group->example.measurement();
    text += fmt::format("  {} {}, {} {}\n    {}\n", group->count, ToWord(measurement.status()),
                        group->count == 1 ? "with" : "such as",
                        ValuesText(FromProto(group->example.config()), order),
                        OneLine(CauseOf(measurement.message()), kCauseWidth));
  }
  if (groups.size() > kMostCauses)
    text += fmt::format("  and {} more\n", groups.size() - kMostCauses);
  return text;
}

}  // namespace tunefleet::client
