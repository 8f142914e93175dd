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
    {"global", "threads"},
    {"global_size", "threads"},
    {"iterations", "samples"},
    {"kernel_name", "entry"},
    {"kernel_source", "source"},
    {"lang", "language"},
    {"local", "block"},
    {"local_size", "block"},
    {"max_fevals", "max_trials"},
    {"name", "entry"},
    {"params", "parameters"},
    {"path", "file"},
    {"restrictions", "constraints"},
    {"strategy_options", "options"},
    {"time_limit", "max_time"},
    {"tune_params", "parameters"},
});

// Kernel Tuner's keywords that are more than another name for one of ours.
constexpr auto kForeignIdeas = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"answer", "save each output with np.save, and write `verify: {expected: {c: c.npy}}`"},
    {"block_size_names", "name them in `launch: {block: [...]}`"},
    {"cmem_args", "give an item of `arguments` the `symbol` that it is copied to"},
    {"defines", "use `specialize`, or -D in the kernel's `options`"},
    {"grid_div_x", "write `launch: {grid: [ceil_div(n, block_size_x * tile_size_x)]}`"},
    {"grid_div_y", "write `launch: {grid: [..., ceil_div(m, block_size_y * tile_size_y)]}`"},
    {"grid_div_z", "write `launch: {grid: [..., ..., ceil_div(k, block_size_z)]}`"},
    {"problem_size", "write `workloads: {n: [4096]}` and `launch: {block: [...], threads: [n]}`"},
    {"smem_args", "write `launch: {shared_bytes: ...}`"},
    {"texmem_args", "give an item of `arguments` `memory: texture`"},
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
  for (const auto& [theirs, advice] : kForeignIdeas) {
    if (key == theirs) return fmt::format("; {}", advice);
  }
  if (std::string nearest = DidYouMean(key, section.keys); !nearest.empty()) return nearest;
  for (const Section& other : JobSections()) {
    if (HasKey(other, key)) return fmt::format("; it belongs {}", other.place);
  }
  const auto foreign =
      std::ranges::find_if(kForeignKeys, [&](const auto& pair) { return pair.first == key; });
  if (foreign != kForeignKeys.end()) {
    // Strategies and compilers both have `options`.
    const Section& home = key == "strategy_options"
                              ? SectionNamed("search")
                              : *std::ranges::find_if(JobSections(), [&](const Section& other) {
                                  return HasKey(other, foreign->second);
                                });
    return fmt::format("; here it is `{}`, {}", foreign->second, home.place);
  }
  return fmt::format("; the keys here are {}", fmt::join(section.keys, ", "));
}

}  // namespace

const std::vector<Section>& JobSections() {
  static const std::vector<Section> kSections = {
      {"job",
       "at the top level",
       {"version",      "name",       "kernel",    "command", "parameters", "constraints",
        "baseline",     "specialize", "workloads", "let",     "winner",     "weights",
        "launch",       "arguments",  "steps",     "verify",  "measure",    "metrics",
        "objective",    "require",    "profile",   "search",  "targets",    "environment",
        "tune_on_miss", "$schema"}},
      {"kernel",
       "in `kernel`",
       {"file", "entry", "source", "language", "options", "include_dirs", "headers", "compiler",
        "libraries"}},
      {"command", "in `command`", {"files", "build", "run", "result", "outputs", "toolkit"}},
      {"result", "in `command.result`", {"format", "file", "benchmark", "time", "unit"}},
      {"parameter", "in a parameter", {"values", "as"}},
      {"launch",
       "in `launch`",
       {"block", "threads", "grid", "shared_bytes", "cluster", "cooperative"}},
      {"verify", "in `verify`", {"reference", "expected", "rtol", "atol"}},
      {"argument",
       "in an item of `arguments`",
       {"name",   "type",   "size",   "file",    "value", "access",  "fill",
        "symbol", "memory", "shape",  "compare", "rtol",  "atol",    "same_as",
        "offset", "passed", "fields", "align",   "box",   "strides", "swizzle"}},
      {"output", "in an item of `command.outputs`", {"file", "type", "compare", "rtol", "atol"}},
      {"step", "in an item of `steps`", {"entry", "launch", "arguments"}},
      {"reference",
       "in `verify.reference`",
       {"file", "source", "entry", "language", "options", "include_dirs", "headers", "compiler",
        "libraries", "launch", "arguments"}},
      {"winner", "in `winner`", {"at_most"}},
      {"objective", "in `objective`", {"minimize", "maximize"}},
      {"search",
       "in `search`",
       {"strategy", "options", "max_trials", "max_configs", "max_time", "patience", "level", "seed",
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
