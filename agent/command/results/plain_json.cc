#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "agent/command/results/formats.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/stats/estimate.h"

namespace tunefleet::agent {
namespace {

struct TimeKey {
  std::string name;  // Without the unit.
  double ms_per_unit = 1;
};

// Nothing unless `key` ends in a unit of time, as "solve_us" does and "bytes_per_s" does not.
std::optional<TimeKey> SplitUnit(const std::string& key) {
  for (const auto& [unit, scale] : kMsPerUnit) {
    if (!key.ends_with('_' + std::string(unit))) continue;
    const std::string name = key.substr(0, key.size() - unit.size() - 1);
    if (!name.ends_with("_per")) return TimeKey{name, scale};
  }
  return std::nullopt;
}

// `unit` is the job's, for a key that ends in none.
TimeKey TimeKeyOf(const std::string& key, const std::string& unit) {
  const std::optional<TimeKey> own = SplitUnit(key);
  return own ? *own : SplitUnit(key + '_' + unit).value_or(TimeKey{.name = key});
}

bool IsWhole(const std::string& name) { return name == "time" || name == "total"; }

bool IsNumbers(const nlohmann::json& value) {
  return value.is_number() ||
         (value.is_array() && !value.empty() &&
          std::ranges::all_of(value, [](const auto& sample) { return sample.is_number(); }));
}

// In lower case.
std::vector<std::string> WordsOfKey(const std::string& key) {
  std::vector<std::string> words(1);
  for (const unsigned char c : key) {
    if (std::isalnum(c) == 0) {
      words.emplace_back();
    } else {
      words.back() += static_cast<char>(std::tolower(c));
    }
  }
  return words;
}

// The next two only ever lead to a refusal: they never choose a time.

// For a key without a unit.
bool MayBeTime(const std::string& key) {
  static const std::set<std::string> kKeys = {"total", "mean", "median", "avg", "average", "min"};
  static const std::set<std::string> kWords = {"times",   "elapsed", "wall",   "duration",
                                               "latency", "seconds", "secs",   "sec",
                                               "ms",      "us",      "timing", "timings"};
  const std::vector<std::string> words = WordsOfKey(key);
  if (std::ranges::count(words, "per") > 0) return false;
  return kKeys.contains(key) || std::ranges::any_of(words, [](const std::string& word) {
           return kWords.contains(word) || word.ends_with("time");
         });
}

// For a key with a unit: "timeout_s", "stddev_ms", or a rate such as "gb_s" and "tokens_s".
bool MayBeOtherThanTime(const std::string& key) {
  static const std::set<std::string> kOthers = {"timeout",  "limit",  "budget", "deadline",
                                                "interval", "stddev", "std",    "timestamp",
                                                "start",    "setup",  "warmup", "compile"};
  const std::vector<std::string> words = WordsOfKey(key);
  if (std::ranges::any_of(words, [](const auto& word) { return kOthers.contains(word); })) {
    return true;
  }
  constexpr const char* kCounted[] = {"s", "b", "byte", "bit", "flop", "iter", "tok", "img", "req"};
  const std::string& last = words[words.size() - 2];
  return words.back() == "s" &&
         std::ranges::any_of(kCounted, [&](const char* ending) { return last.ends_with(ending); });
}

std::vector<double> SamplesMs(const std::string& key, const nlohmann::json& value,
                              const TimeKey& time) {
  if (!IsNumbers(value)) throw BadInput("\"" + key + "\" is not a number or a list of numbers");
  std::vector<double> samples =
      value.is_array() ? value.get<std::vector<double>>() : std::vector{value.get<double>()};
  for (double& sample : samples) sample *= time.ms_per_unit;
  return samples;
}

void AddTime(const std::string& key, const nlohmann::json& value, const ResultSource& source,
             ProgramResult& result) {
  const TimeKey time = TimeKeyOf(key, source.unit);
  std::vector<double> samples_ms = SamplesMs(key, value, time);
  if (time.name != "time") result.metrics[time.name + "_ms"] = EstimateMedian(samples_ms).median;
  if (!IsWhole(time.name)) {
    result.sections_ms[time.name] = std::move(samples_ms);
  } else if (time.name == "time" || result.samples_ms.empty()) {
    result.samples_ms = std::move(samples_ms);
  }
}

// The member `path`, or for "stats.wall" that of a member. Null if there is none.
const nlohmann::json& MemberAt(const nlohmann::json& object, const std::string& path) {
  const std::size_t dot = path.find('.');
  if (dot == std::string::npos || object.contains(path)) return Member(object, path.c_str());
  return MemberAt(Member(object, path.substr(0, dot).c_str()), path.substr(dot + 1));
}

// The keys of the numbers that are not arguments, as `result.time` would name them.
std::vector<std::string> NumberKeys(const nlohmann::json& object, const ResultSource& source) {
  std::vector<std::string> keys;
  for (const auto& item : object.items()) {
    if (source.given.contains(item.key()) || item.key() == "workload") continue;
    if (IsNumbers(item.value())) keys.push_back(item.key());
    if (!item.value().is_object()) continue;
    for (const std::string& inner : NumberKeys(item.value(), source)) {
      keys.push_back(item.key() + '.' + inner);
    }
  }
  return keys;
}

// Empty if the entry has no numbers.
std::string AskForTime(const nlohmann::json& entry, const ResultSource& source) {
  const std::vector<std::string> keys = NumberKeys(entry, source);
  if (keys.empty()) return "";
  std::string list;
  for (const std::string& key : keys) list += (list.empty() ? "" : ", ") + key;
  list = CleanText(list, 500);
  if (!source.time.empty()) {
    return "it has no number \"" + source.time + "\", which command.result.time names, only " +
           list;
  }
  return "it does not say which of its numbers is the time (" + list +
         "). Name that in the job, with `result: {time: KEY, unit: s}` in `command`; or print it "
         "as \"time_ms\"; or print times that add up as {\"sections\": {...}}";
}

// `is_within_time` if a key further out, such as "timings", says so.
bool HoldsTime(const std::string& key, const nlohmann::json& value, bool is_within_time) {
  const bool is_time = SplitUnit(key) ? !MayBeOtherThanTime(key) : is_within_time || MayBeTime(key);
  if (!value.is_structured()) return is_time && value.is_number();
  for (const auto& item : value.items()) {
    if (HoldsTime(value.is_array() ? key : item.key(), item.value(), is_time)) return true;
  }
  return false;
}

// The keys of an entry's own numbers.
struct Keys {
  std::vector<std::string> marked;  // As times: by a unit, or as "time".
  std::vector<std::string> others;
  bool may_nest_time = false;

  [[nodiscard]] bool MayHaveUnmarkedTime() const {
    return may_nest_time || std::ranges::any_of(others, MayBeTime);
  }

  [[nodiscard]] bool HasOnlyOneTime() const {
    return marked.size() == 1 && !MayBeOtherThanTime(marked.front()) && !MayHaveUnmarkedTime();
  }
};

Keys SortKeys(const nlohmann::json& entry, const ResultSource& source) {
  Keys keys;
  for (const auto& item : entry.items()) {
    const std::string& key = item.key();
    if (source.given.contains(key)) continue;
    if (!IsNumbers(item.value())) {
      keys.may_nest_time |=
          key != "metrics" && key != "workload" && HoldsTime(key, item.value(), false);
      continue;
    }
    // By itself, a total may well be a count.
    const bool is_marked =
        SplitUnit(key) || key == "time" || (key == "total" && entry.contains("sections"));
    (is_marked ? keys.marked : keys.others).push_back(key);
  }
  return keys;
}

void ReadTimes(const nlohmann::json& entry, const ResultSource& source, ProgramResult& result) {
  const Keys keys = SortKeys(entry, source);
  const nlohmann::json& sections = Member(entry, "sections");
  for (const std::string& key : keys.marked) AddTime(key, entry.at(key), source, result);
  if (!sections.empty()) result.sections_ms.clear();
  for (const auto& item : sections.items()) AddTime(item.key(), item.value(), source, result);
  // These are sections only for a job that picks among them with `result.benchmark`.
  const bool others_may_be_picked = keys.marked.empty() && sections.empty() && source.time.empty();
  for (const std::string& key : keys.others) {
    if (others_may_be_picked && key != "total") {
      AddTime(key, entry.at(key), source, result);
    } else if (entry.at(key).is_number()) {
      result.metrics[key] = entry.at(key).get<double>();
    }
  }

  if (source.time.empty()) {
    if (!result.samples_ms.empty() || !sections.empty() || keys.HasOnlyOneTime()) return;
    result.may_be_log = keys.marked.empty() && !keys.MayHaveUnmarkedTime();
  } else {
    const nlohmann::json& value = MemberAt(entry, source.time);
    result.sections_ms.clear();
    result.samples_ms.clear();
    result.may_be_log = value.is_null();
    if (!value.is_null()) {
      result.samples_ms = SamplesMs(source.time, value, TimeKeyOf(source.time, source.unit));
      return;
    }
  }
  result.doubt = AskForTime(entry, source);
}

ProgramResult ReadEntry(const nlohmann::json& entry, const ResultSource& source) {
  using State = ProgramResult::State;
  if (!entry.is_object()) throw BadInput("a result is not a JSON object");
  ProgramResult result{.name = entry.value("name", "")};
  for (const auto& item : Member(entry, "workload").items()) {
    result.axes.emplace(item.key(), Spelling(item.value()));
  }
  for (const auto& item : entry.items()) {
    if (source.given.contains(item.key())) result.axes.emplace(item.key(), Spelling(item.value()));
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
