#include <algorithm>

#include "agent/command/results/formats.h"
#include "core/base/error.h"
#include "core/base/pattern.h"

namespace tunefleet::agent {
namespace {

bool IsTime(const nlohmann::json& value) {
  return value.is_number() ||
         (value.is_array() && !value.empty() &&
          std::ranges::all_of(value, [](const auto& sample) { return sample.is_number(); }));
}

std::vector<double> SamplesOf(const nlohmann::json& time) {
  return time.is_array() ? time.get<std::vector<double>>() : std::vector{time.get<double>()};
}

double MiddleOf(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

void ReadTimes(const nlohmann::json& entry, const ResultSource& source, ProgramResult& result) {
  const bool has_total = entry.contains("time_ms") || entry.contains("sections");
  Sections sections;
  for (const auto& item : entry.items()) {
    const std::string& key = item.key();
    if (query.workload.contains(key) || query.config.contains(key)) {
      result.axes.emplace(key, Spelling(item.value()));
    } else if (IsTime(item.value()) && (key == "time_ms" || !has_total)) {
      sections[key] = SamplesOf(item.value());
    } else if (item.value().is_number()) {
      result.metrics[key] = item.value().get<double>();
    }
  }
  for (const auto& item : Member(entry, "sections").items()) {
    if (!IsTime(item.value())) throw BadInput("section \"" + item.key() + "\" is not a time");
    sections[item.key()] = SamplesOf(item.value());
  }
  for (const auto& [name, samples] : sections) {
    if (name == "time_ms") continue;
    result.metrics[name.ends_with("_ms") ? name : name + "_ms"] = MiddleOf(samples);
  }
  result.samples_ms = TimeOfWhole(sections, entry.contains("name") ? "" : query.benchmark);
}

ProgramResult ReadEntry(const nlohmann::json& entry, const ResultSource& source) {
  if (!entry.is_object()) throw BadInput("a result is not a JSON object");
  ProgramResult result{.name = entry.value("name", source.benchmark)};
  for (const auto& item : Member(entry, "workload").items()) {
    result.axes.emplace(item.key(), Spelling(item.value()));
  }
  ReadTimes(entry, source, result);
  for (const auto& item : Member(entry, "metrics").items()) {
    result.metrics[item.key()] = item.value().get<double>();
  }
  if (Member(entry, "error").is_string()) {
    result.state = ProgramResult::State::kFailed;
    result.message = entry.at("error").get<std::string>();
  } else if (Member(entry, "skipped").is_string()) {
    result.state = ProgramResult::State::kSkipped;
    result.message = entry.at("skipped").get<std::string>();
  }
  return result;
}

}  // namespace

std::vector<ProgramResult> ReadPlainJson(const nlohmann::json& document, const ResultSource& source) {
  const nlohmann::json& entries = document.contains("results") ? document.at("results") : document;
  if (!entries.is_array()) return {ReadEntry(entries, source)};
  std::vector<ProgramResult> results;
  for (const nlohmann::json& entry : entries) results.push_back(ReadEntry(entry, source));
  return results;
}

}  // namespace tunefleet::agent
