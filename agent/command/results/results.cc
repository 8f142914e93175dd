#include "agent/command/results/results.h"

#include <algorithm>
#include <sstream>

#include "agent/command/results/formats.h"
#include "core/base/error.h"
#include "core/base/pattern.h"
#include "core/base/text.h"
#include "core/stats/estimate.h"

namespace tunefleet::agent {
namespace {

constexpr int kMaxJsonDepth = 32;
constexpr std::size_t kNamesShown = 5;

// Google Benchmark writes these words for counters and noise, although JSON has none of them.
std::string WithoutNonFiniteNumbers(std::string_view text) {
  std::string clean(text);
  for (const std::string_view word : {": NaN", ": -NaN", ": Infinity", ": -Infinity"}) {
    const std::string null = std::string(":null").append(word.size() - 5, ' ');
    for (std::size_t at = 0; (at = clean.find(word, at)) != std::string::npos; at += word.size()) {
      if (at > 0 && clean[at - 1] == '"') clean.replace(at, word.size(), null);
    }
  }
  return clean;
}

bool IsShallow(const nlohmann::json& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::ranges::all_of(value, [&](const nlohmann::json& element) {
           return IsShallow(element, levels - 1);
         });
}

// Every JSON object, or list of them, that starts a line.
std::vector<nlohmann::json> FindDocuments(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), text.size()));
  std::istringstream input(WithoutNonFiniteNumbers(text));
  std::vector<nlohmann::json> documents;
  std::string problem = "it holds no JSON";
  while (input.peek() != EOF) {
    const int first = input.peek();
    try {
      nlohmann::json value;
      if (first == '{' || first == '[') input >> value;
      if (!IsShallow(value, kMaxJsonDepth)) throw BadInput("its JSON is nested too deeply");
      if (value.is_object() || (value.is_array() && !value.empty() && value[0].is_object())) {
        documents.push_back(std::move(value));
      }
    } catch (const nlohmann::json::exception& error) {
      // A line such as "[INFO] starting" was never meant as JSON.
      if (first == '{') problem = std::string("it is not JSON: ") + error.what();
      if (input.unget().get() == '\n') continue;
    }
    input.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  if (documents.empty()) throw BadInput(problem);
  return documents;
}

std::string FormatOf(const nlohmann::json& document, const ResultSource& source) {
  if (!source.format.empty()) return source.format;
  if (!source.time.empty()) return "json";
  if (IsHyperfine(document)) return "hyperfine";
  const nlohmann::json& benchmarks = Member(document, "benchmarks");
  if (!benchmarks.is_array()) return "json";
  return !benchmarks.empty() && benchmarks[0].contains("states") ? "nvbench" : "google_benchmark";
}

std::vector<ProgramResult> ReadDocument(const nlohmann::json& document, const std::string& format,
                                        const ResultSource& source) {
  try {
    if (format == "json") return ReadPlainJson(document, source);
    if (format == "hyperfine") return ReadHyperfine(document);
    return format == "nvbench" ? ReadNvbench(document, source) : ReadGoogleBenchmark(document);
  } catch (const nlohmann::json::exception& error) {
    throw BadInput("it is not in the format \"" + format + "\": " + error.what());
  }
}

bool Spells(const std::string& text, const Value& value) {
  const std::optional<double> number = AsNumber(value);
  return text == ToText(value) || (number && AsNumber(ValueFromText(text)) == number);
}

bool AgreesWith(const ProgramResult& result, const Values& values) {
  return std::ranges::all_of(values, [&](const auto& named) {
    const auto [first, end] = result.axes.equal_range(named.first);
    return first == end ||
           std::any_of(first, end, [&](auto& axis) { return Spells(axis.second, named.second); });
  });
}

// How many of the workload's values are among the arguments that the program leaves unnamed.
int CountUnnamedMatches(const ProgramResult& result, const Values& workload) {
  std::vector<std::string> unused = result.unnamed_arguments;
  for (const auto& named : workload) {
    if (result.axes.contains(named.first)) continue;
    const auto found =
        std::ranges::find_if(unused, [&](auto& text) { return Spells(text, named.second); });
    if (found != unused.end()) unused.erase(found);
  }
  return static_cast<int>(result.unnamed_arguments.size() - unused.size());
}

using Candidates = std::vector<const ProgramResult*>;

std::string ListNames(const Candidates& results) {
  std::string names;
  for (std::size_t i = 0; i < std::min(results.size(), kNamesShown); ++i) {
    std::string name = results[i]->name;
    if (name.empty()) {
      for (const auto& [axis, value] : results[i]->axes) {
        name += (name.empty() ? "" : " ") + axis + "=" + value;
      }
    }
    names += (i == 0 ? "\"" : ", \"") + CleanText(name, 200) + "\"";
  }
  return results.size() > kNamesShown ? names + ", ..." : names;
}

bool IsCalled(const ProgramResult& result, const std::string& benchmark) {
  return benchmark.empty() || result.name.empty() || MatchesPattern(benchmark, result.name) ||
         MatchesPattern(benchmark, result.family);
}

Candidates Select(Candidates results, const std::string& benchmark, const Values& workload,
                  const Values& config) {
  std::erase_if(results, [&](const ProgramResult* result) {
    return !IsCalled(*result, benchmark) || !AgreesWith(*result, workload) ||
           !AgreesWith(*result, config);
  });
  int most = 0;
  for (const ProgramResult* result : results) {
    most = std::max(most, CountUnnamedMatches(*result, workload));
  }
  std::erase_if(results, [&](const ProgramResult* result) {
    return CountUnnamedMatches(*result, workload) < most;
  });
  return results;
}

// Sample by sample if the sections have as many each; otherwise their medians are added.
std::vector<double> AddUpSections(const ProgramResult& result, const std::string& pattern) {
  std::vector<std::vector<double>> chosen;
  std::string names;
  for (const auto& [name, samples] : result.sections_ms) {
    if (MatchesPattern(pattern, name)) chosen.push_back(samples);
    names += (names.empty() ? "" : ", ") + name;
  }
  if (chosen.empty()) {
    throw BadInput("it has no section \"" + pattern + "\", only " + CleanText(names, 500));
  }
  const bool in_step = std::ranges::all_of(
      chosen, [&](const auto& samples) { return samples.size() == chosen.front().size(); });
  std::vector<double> total(in_step ? chosen.front().size() : 1);
  for (const std::vector<double>& samples : chosen) {
    for (std::size_t i = 0; i < total.size(); ++i) {
      total[i] += in_step ? samples[i] : EstimateMedian(samples).median;
    }
  }
  return total;
}

}  // namespace

std::vector<ProgramResult> ReadResults(std::string_view text, const ResultSource& source) {
  std::vector<ProgramResult> results;
  for (const nlohmann::json& document : FindDocuments(text)) {
    const std::string format = FormatOf(document, source);
    for (ProgramResult& result : ReadDocument(document, format, source)) {
      // After each command, hyperfine exports all that it has so far.
      const auto is_same = [&](const ProgramResult& earlier) {
        return earlier.name == result.name && earlier.samples_ms == result.samples_ms &&
               earlier.axes == result.axes;
      };
      if (format == "hyperfine" && std::ranges::any_of(results, is_same)) continue;
      results.push_back(std::move(result));
    }
  }
  const auto is_measured = [](const ProgramResult& result) {
    return result.state == ProgramResult::State::kMeasured;
  };
  std::erase_if(results, [&](const ProgramResult& result) {
    return is_measured(result) && result.samples_ms.empty() && result.sections_ms.empty() &&
           result.doubt.empty();
  });
  const auto is_log = [&](const ProgramResult& result) {
    return is_measured(result) && result.may_be_log;
  };
  if (!std::ranges::all_of(results, is_log)) std::erase_if(results, is_log);
  if (results.empty()) throw BadInput("it reports no time");
  return results;
}

ProgramResult ChooseResult(const std::vector<ProgramResult>& results, const std::string& benchmark,
                           const Values& workload, const Values& config) {
  Candidates all;
  for (const ProgramResult& result : results) all.push_back(&result);
  const Candidates selected = Select(all, benchmark, workload, config);
  const std::string wanted = (benchmark.empty() ? "" : " called \"" + benchmark + "\"") +
                             (workload.empty() ? "" : " for " + ToText(workload));
  if (selected.empty()) {
    const Candidates called = Select(all, benchmark, {}, {});
    throw BadInput("it has no result" + wanted + " among " +
                   ListNames(called.empty() ? all : called));
  }
  if (selected.size() > 1) {
    const std::string& doubt = selected.back()->doubt;
    throw AmbiguousTime("it has " + std::to_string(selected.size()) + " results" + wanted + " (" +
                        ListNames(selected) + "); choose one with command.result.benchmark" +
                        (doubt.empty() ? "" : ". In the last, " + doubt));
  }
  ProgramResult result = *selected.front();
  if (result.state != ProgramResult::State::kMeasured) return result;
  if (result.name.empty() && !benchmark.empty() && !result.sections_ms.empty()) {
    result.samples_ms = AddUpSections(result, benchmark);
  } else if (!result.doubt.empty()) {
    throw AmbiguousTime(result.doubt);
  } else if (result.samples_ms.empty()) {
    result.samples_ms = AddUpSections(result, "*");
  }
  return result;
}

}  // namespace tunefleet::agent
