#include "client/formats/job_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/suggestion.h"
#include "core/job/checks.h"

namespace tunefleet::formats {
namespace {

// What other tuners and NumPy call our keys.
constexpr auto kForeignKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"args", "arguments"},
    {"compiler_options", "options"},
    {"conditions", "constraints"},
    {"dtype", "type"},
    {"env", "environment"},
    {"flags", "options"},
    {"iterations", "samples"},
    {"kernel_name", "entry"},
    {"kernel_source", "source"},
    {"lang", "language"},
    {"max_fevals", "max_trials"},
    {"name", "entry"},
    {"params", "parameters"},
    {"path", "file"},
    {"restrictions", "constraints"},
    {"strategy_options", "options"},
    {"time_limit", "max_time"},
    {"tune_params", "parameters"},
});

bool HasKey(const Section& section, std::string_view key) {
  return std::ranges::count(section.keys, key) > 0;
}

std::string AdviceForKey(const Section& section, std::string_view key) {
  if (key.find_first_of(":=") != std::string_view::npos) {
    return "; write `key: value`, with a space after the colon";
  }
  for (const auto& [theirs, ours] : kForeignKeys) {
    if (key == theirs && HasKey(section, ours)) return fmt::format("; did you mean \"{}\"?", ours);
  }
  if (std::string nearest = DidYouMean(key, section.keys); !nearest.empty()) return nearest;
  for (const Section& other : JobSections()) {
    if (HasKey(other, key)) return fmt::format("; it belongs {}", other.place);
  }
  return fmt::format("; the keys here are {}", fmt::join(section.keys, ", "));
}

}  // namespace

const std::vector<Section>& JobSections() {
  static const std::vector<Section> kSections = {
      {"job",
       "at the top level",
       {"version",     "name",     "kernel",      "command",      "parameters",
        "constraints", "baseline", "specialize",  "workloads",    "let",
        "winner",      "weights",  "launch",      "arguments",    "steps",
        "verify",      "measure",  "metrics",     "objective",    "profile",
        "search",      "targets",  "environment", "tune_on_miss", "$schema"}},
      {"kernel",
       "in `kernel`",
       {"file", "source", "entry", "language", "options", "include_dirs", "headers", "compiler",
        "libraries"}},
      {"command", "in `command`", {"files", "build", "run", "result", "toolkit"}},
      {"result", "in `command.result`", {"format", "file", "benchmark"}},
      {"parameter", "in a parameter", {"values", "as"}},
      {"launch", "in `launch`", {"block", "threads", "grid", "shared_bytes"}},
      {"verify", "in `verify`", {"reference", "expected", "rtol", "atol"}},
      {"argument",
       "in an item of `arguments`",
       {"name", "type", "size", "file", "value", "access", "fill", "symbol", "memory", "shape",
        "compare", "rtol", "atol"}},
      {"step", "in an item of `steps`", {"entry", "launch", "arguments"}},
      {"reference",
       "in `verify.reference`",
       {"file", "source", "entry", "language", "options", "include_dirs", "headers", "compiler",
        "libraries", "launch", "arguments"}},
      {"objective", "in `objective`", {"minimize", "maximize"}},
      {"search",
       "in `search`",
       {"strategy", "options", "max_trials", "max_time", "patience", "level", "seed",
        "warm_start"}},
      {"measure",
       "in `measure`",
       {"cache", "timeout", "compile_timeout", "timer", "stop", "precision", "samples", "max_time",
        "racing"}},
      {"fill", "in a `fill`", {"random", "sorted", "seed"}},
      {"tune_on_miss", "in `tune_on_miss`", {"bounds", "max_per_hour"}},
  };
  return kSections;
}

const Section& SectionNamed(std::string_view name) {
  return *std::ranges::find(JobSections(), name, &Section::name);
}

std::string DescribeUnknownKey(const Section& section, std::string_view key) {
  return fmt::format("unknown key {}{}", job_checks::Quoted(key), AdviceForKey(section, key));
}

}  // namespace tunefleet::formats
