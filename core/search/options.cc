#include "core/search/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/base/suggestion.h"

namespace tunefleet {
namespace {

// What the option takes, if `value` is not that.
std::optional<std::string> UnmetRequirement(const OptionSpec& spec, const Value& value) {
  const bool same_type = value.index() == spec.preset.index();
  if (std::holds_alternative<bool>(spec.preset)) {
    if (same_type) return std::nullopt;
    return "true or false";
  }
  if (std::holds_alternative<std::string>(spec.preset)) {
    if (same_type && std::ranges::count(spec.choices, std::get<std::string>(value)) > 0) {
      return std::nullopt;
    }
    return fmt::format("one of {}", fmt::join(spec.choices, ", "));
  }
  if (same_type || std::holds_alternative<std::int64_t>(value)) {
    const double number = AsNumber(value).value_or(0);
    if (number >= spec.min && number <= spec.max) return std::nullopt;
  }
  const bool whole = std::holds_alternative<std::int64_t>(spec.preset);
  return fmt::format("{} from {} to {}", whole ? "an integer" : "a number", spec.min, spec.max);
}

std::string AdviceOnOption(const std::string& name, std::span<const OptionSpec> specs) {
  if (name == "max_fevals" || name == "budget" || name == "fraction") return "; use max_trials";
  if (name == "time_limit") return "; use max_time";
  if (name == "x0") return "; use baseline";
  if (specs.empty()) return "; it takes none";
  std::vector<std::string> names;
  for (const OptionSpec& spec : specs) names.push_back(spec.name);
  const std::string suggestion = DidYouMean(name, names);
  return suggestion.empty() ? fmt::format("; it takes {}", fmt::join(names, ", ")) : suggestion;
}

}  // namespace

OptionSpec CountOption(std::string name, int preset, int min, int max) {
  return {std::move(name), std::int64_t{preset}, static_cast<double>(min),
          static_cast<double>(max)};
}

OptionSpec NumberOption(std::string name, double preset, double min, double max) {
  return {std::move(name), preset, min, max};
}

OptionSpec FlagOption(std::string name, bool preset) { return {std::move(name), preset}; }

OptionSpec ChoiceOption(std::string name, std::vector<std::string> choices) {
  return {.name = std::move(name), .preset = choices.front(), .choices = std::move(choices)};
}

Options::Options(std::string_view strategy, std::span<const OptionSpec> specs,
                 const Values& given) {
  for (const OptionSpec& spec : specs) values_[spec.name] = spec.preset;
  for (const auto& [name, value] : given) {
    // Kernel Tuner's jobs may ask for what is always so here.
    if (name == "constraint_aware" && value == Value(true)) continue;
    const std::string field = "search.options." + name;
    const auto spec = std::ranges::find(specs, name, &OptionSpec::name);
    if (spec == specs.end()) {
      throw BadInput(fmt::format(R"(strategy "{}" has no option "{}"{})", strategy, name,
                                 AdviceOnOption(name, specs)),
                     field);
    }
    if (const auto requirement = UnmetRequirement(*spec, value)) {
      throw BadInput(fmt::format(R"(option "{}" of strategy "{}" must be {}, not {})", name,
                                 strategy, *requirement, ToText(value)),
                     field);
    }
    values_[name] = value;
  }
}

std::size_t Options::Count(const std::string& name) const {
  return static_cast<std::size_t>(std::get<std::int64_t>(values_.at(name)));
}

double Options::Number(const std::string& name) const {
  return AsNumber(values_.at(name)).value_or(0);
}

bool Options::Flag(const std::string& name) const { return std::get<bool>(values_.at(name)); }

const std::string& Options::Choice(const std::string& name) const {
  return std::get<std::string>(values_.at(name));
}

}  // namespace tunefleet
