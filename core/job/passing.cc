#include "core/job/passing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/identity/placeholders.h"
#include "core/identity/plain_text.h"
#include "core/job/checks.h"
#include "core/language/language.h"

namespace tunefleet {
namespace {

using job_checks::Quoted;
using SettingField = std::optional<double> DeviceSettings::*;

struct NamedSetting {
  std::string_view name;
  SettingField field;
};

constexpr auto kNamedSettings = std::to_array<NamedSetting>({
    {"power_limit_w", &DeviceSettings::power_limit_w},
    {"sm_clock_mhz", &DeviceSettings::sm_clock_mhz},
    {"memory_clock_mhz", &DeviceSettings::memory_clock_mhz},
    // Kernel Tuner's names, in the same units.
    {"nvml_pwr_limit", &DeviceSettings::power_limit_w},
    {"nvml_gr_clock", &DeviceSettings::sm_clock_mhz},
    {"nvml_mem_clock", &DeviceSettings::memory_clock_mhz},
});

void SetDeviceSetting(const std::string& name, const Value& value, DeviceSettings& settings) {
  const std::string field = "parameters." + name;
  const auto* setting = std::ranges::find(kNamedSettings, name, &NamedSetting::name);
  if (setting == kNamedSettings.end()) {
    std::vector<std::string> known;
    known.reserve(kNamedSettings.size());
    for (const NamedSetting& other : kNamedSettings) known.emplace_back(other.name);
    job_checks::RefuseUnknown("device setting", name, known, field);
  }
  if (settings.*setting->field) {
    throw BadInput(Quoted(name) + " is the same device setting as another parameter", field);
  }
  settings.*setting->field = AsNumber(value).value_or(0);
  if (settings.*setting->field <= 0) {
    throw BadInput(fmt::format("the device setting {} must be a positive number, not {}",
                               Quoted(name), ToText(value)),
                   field);
  }
}

bool IsUnrollFactor(std::string_view name) {
  return name.find("loop_unroll_factor") != std::string_view::npos;
}

// Splits `entry` so that each placeholder, and each word of its template arguments that could be a
// value's name, is a piece of its own.
std::vector<TextPiece> SplitEntry(std::string_view entry) {
  std::vector<TextPiece> pieces;
  bool in_arguments = false;
  for (const TextPiece& piece : SplitAtPlaceholders(entry)) {
    if (piece.is_placeholder) pieces.push_back(piece);
    for (std::size_t at = 0; !piece.is_placeholder && at < piece.text.size();) {
      const std::size_t length = WordLength(piece.text.substr(at));
      const bool is_member = piece.text.substr(0, at).ends_with("::");
      in_arguments = in_arguments || piece.text[at] == '<';
      pieces.push_back({.text = piece.text.substr(at, std::max<std::size_t>(length, 1)),
                        .is_placeholder = in_arguments && length > 0 && !is_member});
      at += pieces.back().text.size();
    }
  }
  return pieces;
}

std::string DefinitionLine(const PassedName& passed, const Value& value,
                           std::string_view language) {
  const std::string text = ToCodeText(value);
  if (passed.passing == v1::PASSING_CONSTEXPR) {
    const Language::Syntax syntax = LanguageNamed(language).syntax;
    if (syntax == Language::Syntax::kCxx) {
      return fmt::format("constexpr auto {} = {};\n", passed.name, text);
    }
    // An enumerator is the nearest that C has. It holds nothing but an int.
    const auto* integer = std::get_if<std::int64_t>(&value);
    if (syntax == Language::Syntax::kC &&
        (std::holds_alternative<bool>(value) ||
         (integer != nullptr && std::in_range<std::int32_t>(*integer)))) {
      return fmt::format("enum {{ {} = {} }};\n", passed.name, text);
    }
  }
  return fmt::format("#define {} {}\n", passed.name, text);
}

// The word in `#pragma unroll WORD` or `#pragma unroll(WORD)`.
std::string_view UnrollFactorIn(const DirectiveOfC& directive) {
  const std::vector<std::string>& tokens = directive.tokens;
  if (tokens.size() < 4 || tokens[1] != "pragma" || tokens[2] != "unroll") return {};
  const auto word =
      std::find_if(tokens.begin() + 3, tokens.end(), [](const auto& each) { return each != "("; });
  return word == tokens.end() ? std::string_view() : std::string_view(*word);
}

}  // namespace

std::vector<PassedName> PassedNames(const v1::Job& job, std::string_view language,
                                    const std::vector<std::string>& entries) {
  std::set<std::string_view> in_entries;
  for (const std::string& entry : entries) {
    for (const TextPiece& piece : SplitEntry(entry)) {
      if (piece.is_placeholder) in_entries.insert(piece.text);
    }
  }
  const auto passing_of = [&](const v1::Parameter& axis) {
    if (axis.passing() == v1::PASSING_DEVICE_SETTING) return axis.passing();
    if (language.empty()) return v1::PASSING_NONE;
    if (axis.passing() != v1::PASSING_UNSPECIFIED) return axis.passing();
    if (in_entries.contains(axis.name())) return v1::PASSING_NONE;
    return LanguageNamed(language).unrolls_by_constants && IsUnrollFactor(axis.name())
               ? v1::PASSING_CONSTEXPR
               : v1::PASSING_MACRO;
  };
  std::vector<PassedName> names;
  for (const auto* axes : {&job.specialize(), &job.parameters()}) {
    for (const v1::Parameter& axis : *axes) {
      names.push_back({.name = axis.name(), .passing = passing_of(axis)});
    }
  }
  return names;
}

void CheckPassing(const v1::Job& job) {
  for (const v1::Parameter& axis : job.specialize()) {
    if (axis.passing() != v1::PASSING_DEVICE_SETTING) continue;
    throw BadInput("only a parameter can be a device setting", "specialize." + axis.name());
  }
  DeviceSettings first_values;
  for (const v1::Parameter& parameter : job.parameters()) {
    if (parameter.passing() != v1::PASSING_DEVICE_SETTING) continue;
    const std::string field = "parameters." + parameter.name();
    if (IsHostLanguage(job.kernel().language())) {
      throw BadInput("device settings are a GPU's, so host code cannot have them", field);
    }
    for (const v1::Value& value : parameter.values()) {
      DeviceSettings alone;
      SetDeviceSetting(parameter.name(), job_checks::PassableValue(value, field), alone);
    }
    SetDeviceSetting(parameter.name(), job_checks::PassableValue(parameter.values(0), field),
                     first_values);
  }
}

Values PassedValues(const std::vector<PassedName>& names, const Bindings& bindings) {
  Values values;
  for (const PassedName& passed : names) {
    if (passed.passing != v1::PASSING_MACRO && passed.passing != v1::PASSING_CONSTEXPR) continue;
    const std::optional<Scope::Binding> binding = bindings.Find(passed.name);
    const Value* value = binding ? std::get_if<Value>(&*binding) : nullptr;
    if (value == nullptr) throw BadInput("there is no value for " + Quoted(passed.name));
    job_checks::RequirePassable(*value, "parameters." + passed.name);
    values[passed.name] = *value;
  }
  return values;
}

std::string DefinitionLines(const std::vector<PassedName>& names, std::string_view language,
                            const Bindings& bindings) {
  const Values values = PassedValues(names, bindings);
  std::string lines;
  for (const PassedName& passed : names) {
    const auto value = values.find(passed.name);
    if (value != values.end()) lines += DefinitionLine(passed, value->second, language);
  }
  return lines;
}

DeviceSettings DeviceSettingsOf(const std::vector<PassedName>& names, const Values& config) {
  DeviceSettings settings;
  for (const PassedName& passed : names) {
    if (passed.passing != v1::PASSING_DEVICE_SETTING) continue;
    SetDeviceSetting(passed.name, config.at(passed.name), settings);
  }
  return settings;
}

std::string ExpandEntry(std::string_view entry, const Bindings& bindings) {
  std::string expanded;
  for (const TextPiece& piece : SplitEntry(entry)) {
    const auto value = piece.is_placeholder ? bindings.FindText(piece.text) : std::nullopt;
    expanded += value.value_or(std::string(piece.text));
  }
  return expanded;
}

std::string DropUnrollPragmas(std::string source, const std::vector<PassedName>& names,
                              const Bindings& bindings) {
  std::set<std::string_view> dropped;
  for (const PassedName& passed : names) {
    if (IsUnrollFactor(passed.name) && bindings.FindText(passed.name) == "0") {
      dropped.insert(passed.name);
    }
  }
  if (dropped.empty()) return source;
  // By tokens, so that comments and layout, which trials are reused across, make no difference.
  for (const DirectiveOfC& directive : DirectivesOfCxx(source)) {
    if (!dropped.contains(UnrollFactorIn(directive))) continue;
    for (std::size_t at = directive.begin; at < directive.end; ++at) {
      if (source[at] != '\n') source[at] = ' ';
    }
  }
  return source;
}

}  // namespace tunefleet
