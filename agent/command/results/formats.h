#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "agent/command/results/results.h"

namespace tunefleet::agent {

inline constexpr std::pair<std::string_view, double> kMsPerUnit[] = {
    {"s", 1e3}, {"ms", 1}, {"us", 1e-3}, {"ns", 1e-6}};

// Each gives all that a document reports, and throws Error or the JSON library's exceptions.
[[nodiscard]] std::vector<ProgramResult> ReadNvbench(const nlohmann::json& document,
                                                     const ResultSource& source);
[[nodiscard]] std::vector<ProgramResult> ReadGoogleBenchmark(const nlohmann::json& document);
[[nodiscard]] std::vector<ProgramResult> ReadHyperfine(const nlohmann::json& document);
[[nodiscard]] std::vector<ProgramResult> ReadPlainJson(const nlohmann::json& document,
                                                       const ResultSource& source);

[[nodiscard]] bool IsHyperfine(const nlohmann::json& document);

// A string as it is, and anything else as JSON.
[[nodiscard]] inline std::string Spelling(const nlohmann::json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// The member `key` of `object`; null, which has no elements, if there is none.
[[nodiscard]] inline const nlohmann::json& Member(const nlohmann::json& object, const char* key) {
  static const nlohmann::json kNothing;
  const auto found = object.find(key);
  return found == object.end() ? kNothing : *found;
}

}  // namespace tunefleet::agent
