#include <algorithm>
#include <set>

#include "agent/command/results/formats.h"
#include "core/base/error.h"

namespace tunefleet::agent {
namespace {

double MillisecondsPer(const std::string& unit) {
  for (const auto& [name, ms] : kMsPerUnit) {
    if (name == unit) return ms;
  }
  throw BadInput("unknown time_unit \"" + unit + "\"");
}

// Splits at `separator`, but not within template arguments, and trims spaces.
std::vector<std::string> SplitOutsideBrackets(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    if (c == separator && depth == 0) {
      parts.emplace_back();
    } else if (c != ' ' || !parts.back().empty()) {
      parts.back() += c;
    }
  }
  return parts;
}

// "copy<float>/n:1024/64/real_time".
ProgramResult ResultNamed(const std::string& name) {
  ProgramResult result{.name = name};
  const std::vector<std::string> parts = SplitOutsideBrackets(name, '/');
  const std::string& function = parts.front();
  result.family = function.substr(0, function.find('<'));
  if (result.family != function && function.ends_with('>')) {
    const std::size_t start = result.family.size() + 1;
    result.unnamed_arguments =
        SplitOutsideBrackets(function.substr(start, function.size() - start - 1), ',');
  }
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::size_t colon = parts[i].find(':');
    if (colon == std::string::npos) {
      result.unnamed_arguments.push_back(parts[i]);
    } else {
      result.axes.emplace(parts[i].substr(0, colon), parts[i].substr(colon + 1));
    }
  }
  return result;
}

// Every number that is not the library's own is a counter.
void ReadCounters(const nlohmann::json& run, ProgramResult& result) {
  static const std::set<std::string> kOwn = {"family_index", "per_family_instance_index",
                                             "repetitions",  "repetition_index",
                                             "threads",      "iterations",
                                             "real_time",    "cpu_time"};
  const auto runs = static_cast<double>(result.samples_ms.size());
  for (const auto& item : run.items()) {
    if (!item.value().is_number() || kOwn.contains(item.key())) continue;
    double& mean = result.metrics[item.key()];
    mean += (item.value().get<double>() - mean) / runs;
  }
}

void ReadRun(const nlohmann::json& run, ProgramResult& result) {
  if (run.value("error_occurred", false)) {
    result.state = ProgramResult::State::kFailed;
    result.message = run.value("error_message", "");
  } else if (run.value("skipped", false)) {
    result.state = ProgramResult::State::kSkipped;
    result.message = run.value("skip_message", "");
  } else if (run.value("run_type", "iteration") == "iteration" ||
             (result.samples_ms.empty() && Member(run, "aggregate_name") == "median")) {
    // The median stands in when only aggregates are reported.
    result.samples_ms.push_back(run.at("real_time").get<double>() *
                                MillisecondsPer(run.value("time_unit", "ns")));
    ReadCounters(run, result);
  }
}

}  // namespace

std::vector<ProgramResult> ReadGoogleBenchmark(const nlohmann::json& document) {
  std::vector<ProgramResult> results;
  std::map<std::string, std::size_t> index_of_name;
  for (const nlohmann::json& run : document.at("benchmarks")) {
    if (run.contains("big_o") || run.contains("rms")) continue;
    const auto name = run.at(run.contains("run_name") ? "run_name" : "name").get<std::string>();
    const auto [entry, is_new] = index_of_name.try_emplace(name, results.size());
    if (is_new) results.push_back(ResultNamed(name));
    ReadRun(run, results[entry->second]);
  }
  return results;
}

}  // namespace tunefleet::agent
