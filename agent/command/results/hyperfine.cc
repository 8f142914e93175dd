#include <algorithm>

#include "agent/command/results/formats.h"

namespace tunefleet::agent {
namespace {

constexpr double kMsPerSecond = 1e3;

ProgramResult ReadCommand(const nlohmann::json& command) {
  ProgramResult result{.name = command.at("command").get<std::string>()};
  for (const auto& item : Member(command, "parameters").items()) {
    result.axes.emplace(item.key(), Spelling(item.value()));
  }
  for (const nlohmann::json& seconds : Member(command, "times")) {
    result.samples_ms.push_back(seconds.get<double>() * kMsPerSecond);
  }
  if (result.samples_ms.empty()) {
    const char* middle = command.contains("median") ? "median" : "mean";
    result.samples_ms.push_back(command.at(middle).get<double>() * kMsPerSecond);
  }
  for (const std::string key : {"user", "system"}) {
    if (!command.contains(key)) continue;
    result.metrics[key + "_ms"] = command.at(key).get<double>() * kMsPerSecond;
  }
  // With --ignore-failure. A run that a signal ended has null.
  for (const nlohmann::json& code : Member(command, "exit_codes")) {
    if (code == 0) continue;
    result.state = ProgramResult::State::kFailed;
    result.message = "a run ended with " + (code.is_null() ? "a signal" : "status " + code.dump());
  }
  return result;
}

}  // namespace

bool IsHyperfine(const nlohmann::json& document) {
  const nlohmann::json& results = Member(document, "results");
  return results.is_array() && !results.empty() && results[0].contains("command") &&
         results[0].contains("mean") &&
         (results[0].contains("times") || results[0].contains("user"));
}

std::vector<ProgramResult> ReadHyperfine(const nlohmann::json& document) {
  std::vector<ProgramResult> results;
  std::ranges::transform(document.at("results"), std::back_inserter(results), ReadCommand);
  return results;
}

}  // namespace tunefleet::agent
