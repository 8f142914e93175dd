#include <algorithm>
#include <optional>

#include "agent/command/results/formats.h"
#include "core/base/error.h"

namespace tunefleet::agent {
namespace {

struct TimeKey {
  std::string name;  // Without the unit.
  double ms_per_unit = 1;
};

// Nothing unless `key` ends in a unit of time, as "solve_us" does and "bytes_per_s" does not.
std::optional<TimeKey> SplitUnit(const std::string& key) {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"_s", 1e3}, {"_ms", 1}, {"_us", 1e-3}, {"_ns", 1e-6}};
  for (const auto& [suffix, scale] : kUnits) {
    if (!key.ends_with(suffix)) continue;
    const std::string name = key.substr(0, key.size() - suffix.size());
    if (!name.ends_with("_per")) return TimeKey{name, scale};
  }
  return std::nullopt;
}

bool IsWhole(const std::string& name) { return name == "time" || name == "total"; }

bool IsNumbers(const nlohmann::json& value) {
  return value.is_number() ||
         (value.is_array() && !value.empty() &&
          std::ranges::all_of(value, [](const auto& sample) { return sample.is_number(); }));
}

void AddTime(const std::string& key, const nlohmann::json& value, ProgramResult& result) {
  if (!IsNumbers(value)) throw BadInput("\"" + key + "\" is not a number or a list of numbers");
  const TimeKey time = SplitUnit(key).value_or(TimeKey{.name = key});
  std::vector<double> samples_ms =
      value.is_array() ? value.get<std::vector<double>>() : std::vector{value.get<double>()};
  for (double& sample : samples_ms) sample *= time.ms_per_unit;
  if (time.name != "time") result.metrics[time.name + "_ms"] = MiddleOf(samples_ms);
  if (!IsWhole(time.name)) {
    result.sections_ms[time.name] = std::move(samples_ms);
  } else if (time.name == "time" || result.samples_ms.empty()) {
    result.samples_ms = std::move(samples_ms);
  }
}

// Once an entry marks any time as one, its other numbers are metrics. Otherwise all are sections.
void ReadTimes(const nlohmann::json& entry, const ResultSource& source, ProgramResult& result) {
  const auto is_marked = [&](const std::string& key) {
    return !source.given.contains(key) && (IsWhole(key) || SplitUnit(key));
  };
  bool any_marked = entry.contains("sections");
  for (const auto& item : entry.items()) any_marked = any_marked || is_marked(item.key());
  for (const auto& item : entry.items()) {
    if (source.given.contains(item.key())) {
      result.axes.emplace(item.key(), Spelling(item.value()));
    } else if (IsNumbers(item.value()) && (is_marked(item.key()) || !any_marked)) {
      AddTime(item.key(), item.value(), result);
    } else if (item.value().is_number()) {
      result.metrics[item.key()] = item.value().get<double>();
    }
  }
  for (const auto& item : Member(entry, "sections").items()) {
    AddTime(item.key(), item.value(), result);
  }
}

ProgramResult ReadEntry(const nlohmann::json& entry, const ResultSource& source) {
  using State = ProgramResult::State;
  if (!entry.is_object()) throw BadInput("a result is not a JSON object");
  ProgramResult result{.name = entry.value("name", "")};
  for (const auto& item : Member(entry, "workload").items()) {
    result.axes.emplace(item.key(), Spelling(item.value()));
  }
  ReadTimes(entry, source, result);
  for (const auto& item : Member(entry, "metrics").items()) {
    if (item.value().is_number()) result.metrics[item.key()] = item.value().get<double>();
  }
  for (const auto& [key, state] : {std::pair{"skipped", State::kSkipped},
                                   {"wrong", State::kWrong},
                                   {"error", State::kFailed}}) {
    const nlohmann::json& reason = Member(entry, key);
    if (reason != true && (!reason.is_string() || reason == "")) continue;
    result.state = state;
    result.message = reason.is_string() ? Spelling(reason) : "no reason given";
  }
  return result;
}

}  // namespace

std::vector<ProgramResult> ReadPlainJson(const nlohmann::json& document,
                                         const ResultSource& source) {
  const nlohmann::json& entries = document.contains("results") ? document.at("results") : document;
  if (!entries.is_array()) return {ReadEntry(entries, source)};
  std::vector<ProgramResult> results;
  for (const nlohmann::json& entry : entries) results.push_back(ReadEntry(entry, source));
  return results;
}

}  // namespace tunefleet::agent
