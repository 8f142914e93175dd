#include "agent/command/results/results.h"

#include <algorithm>
#include <sstream>

#include "agent/command/results/formats.h"
#include "core/base/error.h"
#include "core/base/pattern.h"
#include "core/base/text.h"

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
  std::istringstream input(WithoutNonFiniteNumbers(text));
  std::vector<nlohmann::json> documents;
  std::string problem = "it holds no JSON";
  while (input.peek() != EOF) {
    try {
      nlohmann::json value;
      if (input.peek() == '{' || input.peek() == '[') input >> value;
      if (!IsShallow(value, kMaxJsonDepth)) throw BadInput("its JSON is nested too deeply");
      if (value.is_object() || (value.is_array() && !value.empty() && value[0].is_object())) {
        documents.push_back(std::move(value));
      }
    } catch (const nlohmann::json::exception& error) {
      problem = std::string("it is not JSON: ") + error.what();
      if (input.unget().get() == '\n') continue;
    }
    input.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  if (documents.empty()) throw BadInput(problem);
  return documents;
}

std::string GuessFormat(const nlohmann::json& document) {
  const nlohmann::json& benchmarks = Member(document, "benchmarks");
  if (!benchmarks.is_array()) return "json";
  return !benchmarks.empty() && benchmarks[0].contains("states") ? "nvbench" : "google_benchmark";
}

std::vector<ProgramResult> ReadDocument(const nlohmann::json& document, const ResultSource& source) {
  const std::string format = source.format.empty() ? GuessFormat(document) : source.format;
  try {
    if (format == "json") return ReadPlainJson(document, source);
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

std::string ListNames(const std::vector<ProgramResult>& results) {
  std::string names;
  for (std::size_t i = 0; i < std::min(results.size(), kNamesShown); ++i) {
    names += (i == 0 ? "\"" : ", \"") + CleanText(results[i].name, 200) + "\"";
  }
  return results.size() > kNamesShown ? names + ", ..." : names;
}

std::vector<ProgramResult> Select(std::vector<ProgramResult> results, const ResultSource& source) {
  std::erase_if(results, [&](const ProgramResult& result) {
    const bool named = query.benchmark.empty() || MatchesPattern(query.benchmark, result.name) ||
                       MatchesPattern(query.benchmark, result.family);
    return !named || !AgreesWith(result, source.workload) || !AgreesWith(result, source.config);
  });
  int most = 0;
  for (const ProgramResult& result : results) {
    most = std::max(most, CountUnnamedMatches(result, source.workload));
  }
  std::erase_if(results, [&](const ProgramResult& result) {
    return CountUnnamedMatches(result, source.workload) < most;
  });
  return results;
}

}  // namespace

ProgramResult FindResult(std::string_view text, const ResultSource& source) {
  std::vector<ProgramResult> all;
  for (const nlohmann::json& document : FindDocuments(text)) {
    std::ranges::move(ReadDocument(document, source), std::back_inserter(all));
  }
  if (all.empty()) throw BadInput("it reports no benchmark");
  std::vector<ProgramResult> selected = Select(all, source);
  const std::string wanted = query.workload.empty() ? "" : " for " + ToText(query.workload);
  if (selected.empty()) throw BadInput("it has no result" + wanted + " among " + ListNames(all));
  if (selected.size() > 1) {
    throw BadInput("it has " + std::to_string(selected.size()) + " results" + wanted + " (" +
                   ListNames(selected) + "); choose one with result.benchmark");
  }
  if (selected[0].state == ProgramResult::State::kMeasured && selected[0].samples_ms.empty()) {
    throw BadInput("its result" + wanted + " holds no time");
  }
  return std::move(selected[0]);
}

}  // namespace tunefleet::agent
