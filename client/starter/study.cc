#include "client/starter/study.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "client/formats/scalars.h"
#include "client/starter/name_scan.h"
#include "core/base/suggestion.h"
#include "core/expr/expression.h"
#include "core/job/macro_scan.h"

namespace tunefleet::starter {
namespace {

constexpr std::int64_t kTypicalSize = 4096;  // Until the buffers' sizes settle it.

bool HasBuffer(const Function& function) {
  return std::ranges::any_of(function.parameters, [](const Variable& parameter) {
    return parameter.stars > 0 || !parameter.extents.empty();
  });
}

// The likeliest first.
std::vector<const Function*> KernelsOf(const Outline& outline, bool is_host) {
  std::vector<const Function*> kernels;
  for (const Function& function : outline.functions) {
    if (is_host ? function.name != "main" && function.first.line > 0
                : Mentions(function.head, {"__global__", "__kernel", "kernel"})) {
      kernels.push_back(&function);
    }
  }
  std::ranges::stable_sort(kernels, {}, [&](const Function* function) {
    const bool is_called = std::ranges::any_of(outline.functions, [&](const Function& other) {
      return is_host && other.name != "main" && &other != function &&
             Mentions(other.body, {function->name});
    });
    return std::tuple(function->first.line == 0, !HasBuffer(*function), is_called);
  });
  return kernels;
}

std::int64_t FirstGuessFor(const Knob& knob, const Study& study) {
  const auto tested = study.source.tested.find(knob.name);
  if (tested != study.source.tested.end() && tested->second.size() > 1) {
    return *tested->second.begin();
  }
  switch (knob.kind) {
    case NameKind::kBlock:
    case NameKind::kTile:
      return study.is_host() ? 32 : 16;
    case NameKind::kFlag:
      return 0;
    case NameKind::kSize:
      return kTypicalSize;
    case NameKind::kSetting:
      return UsualSetting(knob.name);
    default:
      return knob.kind == NameKind::kOther && tested != study.source.tested.end() ? 0 : 1;
  }
}

bool IsForDebugging(const std::string& name) {
  const std::string lower = formats::LowerCase(name);
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"debug", "verbose", "profil", "trace"},
      [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

}  // namespace

std::string NameInJob(const std::string& name) {
  const bool is_taken = name == "i" || name == "device" || name == "time_ms";
  return is_taken || !IsExpressionName(name) ? name + '_' : name;
}

bool IsEnumeration(const Variable& parameter) {
  return std::ranges::none_of(parameter.type, [](const Token& word) {
    return IsBuiltInTypeWord(word) || word.IsAnyOf({"typename", "class", "uint"}) ||
           word.text.ends_with("_t");
  });
}

Study::Study(std::string_view text, PreprocessorSetup setup, const std::string& entry)
    : language(setup.language), types(outline, language == "opencl") {
  Read(text, setup, entry);
  const std::vector<std::string> undefined = UndefinedNames(source, outline, types);
  // Again, down the branches that the baseline takes.
  for (const std::string& name : undefined) {
    if (IsForDebugging(name)) continue;
    setup.given[name] = FirstGuessFor({.name = name, .kind = KindOfName(name)}, *this);
  }
  const auto tested = source.tested;
  Read(text, setup, entry);
  for (const auto& [name, values] : tested)
    source.tested[name].insert(values.begin(), values.end());
  reached = NamesReachedFrom(kernel, source, outline);
  FindTypeNames();
  FindTemplateKnobs();
  FindMacroKnobs(undefined);
  FindArgumentKnobs();

  BehaviorSetup walk = {.outline = outline, .types = types, .integers = {}, .typical = Baseline()};
  for (const auto& [name, macro] : source.macros) {
    if (macro.number) walk.integers[name] = static_cast<double>(*macro.number);
  }
  for (const Knob& knob : knobs) {
    if (knob.origin != Knob::Origin::kFixed) walk.integers[knob.name] = Polynomial::Of(knob.name);
  }
  for (const Variable& parameter : kernel.parameters) {
    const std::string name = NameInJob(parameter.name);
    if (FindKnob(name) != nullptr) walk.integers[parameter.name] = Polynomial::Of(name);
  }
  behavior = BehaviorOf(kernel, walk);
  for (Knob& knob : knobs) Settle(knob);
}

void Study::Read(std::string_view text, const PreprocessorSetup& setup, const std::string& entry) {
  source = Preprocess(text, setup);
  outline = OutlineOf(source.code);
  const std::vector<const Function*> kernels = KernelsOf(outline, is_host());
  if (kernels.empty()) {
    throw BadInput(is_host() ? "it defines no function but main"
                             : fmt::format("it defines no {} function",
                                           language == "cuda" ? "__global__" : "__kernel"));
  }
  const std::string wanted = language == "fortran" ? formats::LowerCase(entry) : entry;
  const Function* chosen = nullptr;
  other_entries.clear();
  for (const Function* one : kernels) {
    const std::string name = one->scope + one->name;
    if (chosen == nullptr && (wanted.empty() || wanted == name || wanted == one->name)) {
      chosen = one;
    } else if (std::ranges::count(other_entries, name) == 0 &&
               (!is_host() || (HasBuffer(*one) && !Mentions(one->head, {"static"})))) {
      other_entries.push_back(name);
    }
  }
  if (chosen == nullptr) {
    const std::string advice = DidYouMean(entry, other_entries);
    throw BadInput(fmt::format(
        "it has no kernel \"{}\"{}", entry,
        advice.empty() ? fmt::format("; it has {}", fmt::join(other_entries, ", ")) : advice));
  }
  kernel = *chosen;
}

void Study::FindTypeNames() {
  for (const Variable& parameter : kernel.template_parameters) {
    if (!Mentions(parameter.type, {"typename", "class"})) continue;
    const std::string lower = formats::LowerCase(parameter.name);
    const bool is_index = lower == "i" || lower.find("index") != std::string::npos ||
                          lower.find("idx") != std::string::npos || lower.starts_with("int") ||
                          lower.starts_with("size") || lower.starts_with("offset");
    const std::optional<SourceType> usual = types.Find(parameter.value);
    types.Specialize(parameter.name, usual      ? usual->element
                                     : is_index ? ElementType::kInt32
                                                : ElementType::kFloat32);
    type_names.push_back(parameter.name);
  }
  // nvcc has these from the system's headers, and NVRTC does not.
  for (const std::string base : {"int", "short", "long"}) {
    const std::string name = 'u' + base;
    if (language == "cuda" && Mentions(source.code, {name}) &&
        !outline.type_aliases.contains(name)) {
      options.push_back(fmt::format("-D{}=unsigned {}", name, base));
    }
  }
  // A macro for a type, such as REAL. Every function has to compile.
  for (const Function& function : outline.functions) {
    for (const Variable& parameter : function.parameters) {
      Tokens words = parameter.type;
      std::erase_if(words, IsQualifier);
      if (words.size() != 1 || types.Find(words) || outline.structs.contains(words[0].text) ||
          std::ranges::count(function.template_parameters, words[0].text, &Variable::name) > 0) {
        continue;
      }
      const std::string& name = words[0].text;
      const bool is_capitals = std::ranges::none_of(name, [](char c) { return c >= 'a'; });
      if (name == "FILE" ||
          (!is_capitals && !words[0].IsAnyOf({"real", "real_t", "dtype", "scalar_t"}))) {
        continue;
      }
      types.Specialize(name, ElementType::kFloat32);
      type_names.push_back(name);
    }
  }
}

void Study::FindTemplateKnobs() {
  for (const Variable& parameter : kernel.template_parameters) {
    if (Mentions(parameter.type, {"typename", "class"})) continue;
    Knob knob = {parameter.name, Knob::Origin::kTemplate, KindOfName(parameter.name),
                 IntegerOf(parameter.value)};
    if (Mentions(parameter.type, {"bool"})) {
      knob.kind = NameKind::kFlag;
      knob.given = Mentions(parameter.value, {"true"}) ? 1 : 0;
    }
    AddKnob(knob);
    if (IsEnumeration(parameter)) knobs.back().value = 0;
  }
}

void Study::FindMacroKnobs(const std::vector<std::string>& undefined) {
  std::vector<Knob> defined;
  for (const auto& [name, macro] : source.macros) {
    // A BLOCK_SIZE that no code names is there for the launch.
    const bool is_for_launch = macro.is_default && !is_host() &&
                               KindOfName(name) == NameKind::kBlock &&
                               !Mentions(source.code, {name});
    if (!macro.number || (!reached.contains(name) && !is_for_launch) || IsForDebugging(name))
      continue;
    defined.push_back({name, macro.is_default ? Knob::Origin::kDefault : Knob::Origin::kFixed,
                       KindOfName(name), macro.number, macro.line});
  }
  std::ranges::stable_sort(defined, {}, &Knob::line);
  for (const Knob& knob : defined) AddKnob(knob);
  for (const std::string& name : undefined) {
    const Knob knob = {name, Knob::Origin::kUndefined, KindOfName(name)};
    if (IsForDebugging(name) || std::ranges::count(type_names, name) > 0) continue;
    if (reached.contains(name)) {
      AddKnob(knob);
    } else {
      options.push_back(fmt::format("-D{}={}", name, FirstGuessFor(knob, *this)));
    }
  }
  // With `kernel_tuner` defined, the job has to give all that is under its #ifndef.
  const auto is_under = [this](const Knob& knob) {
    return knob.origin == Knob::Origin::kDefault &&
           source.macros.at(knob.name).is_under_kernel_tuner;
  };
  if (std::ranges::any_of(knobs, is_under)) {
    options.push_back(fmt::format("-D{}", kKernelTunerMacro));
    for (const auto& [name, macro] : source.macros) {
      if (!macro.is_under_kernel_tuner || macro.parameters || FindKnob(name) != nullptr) continue;
      options.push_back(fmt::format("-D{}={}", name, TextOf(macro.body)));
    }
  }
}

void Study::FindArgumentKnobs() {
  for (const Variable& parameter : kernel.parameters) {
    const std::optional<SourceType> type = types.Find(parameter.type);
    const bool is_scalar = parameter.stars == 0 && parameter.extents.empty() && type &&
                           type->stars == 0 && type->lanes == 1;
    if (!is_scalar || !IsInteger(type->element) || type->element == ElementType::kBool ||
        parameter.name.empty()) {
      continue;
    }
    const NameKind kind = KindOfName(parameter.name);
    AddKnob({NameInJob(parameter.name), Knob::Origin::kArgument,
             kind == NameKind::kWidth ? NameKind::kSize : kind});
    if (kind == NameKind::kOther) knobs.back().value = kTypicalSize;
  }
}

void Study::AddKnob(Knob knob) {
  // A size that chooses a typedef's branch is a vector's width.
  if (IsWidthName(knob.name) && source.tested.contains(knob.name)) knob.kind = NameKind::kWidth;
  knob.value = knob.given.value_or(FirstGuessFor(knob, *this));
  if (FindKnob(knob.name) == nullptr) knobs.push_back(std::move(knob));
}

void Study::Settle(Knob& knob) const {
  const bool shapes = behavior.shaping.contains(knob.name);
  const bool steers = std::ranges::count(source.other_code, knob.name, &Token::text) > 0;
  const bool is_other = knob.kind == NameKind::kOther;
  if (knob.origin == Knob::Origin::kFixed) return;
  if (knob.origin == Knob::Origin::kDefault && !reached.contains(knob.name)) return;
  // In `float sums[rows]`, beside a size that is given at run time, it is a thread's share.
  const auto is_size_argument = [](const Knob& other) {
    return !other.is_compiled_in() && other.kind == NameKind::kSize;
  };
  if (knob.kind == NameKind::kSize && knob.is_compiled_in() && !knob.given &&
      behavior.in_extents.contains(knob.name) && std::ranges::any_of(knobs, is_size_argument)) {
    knob.kind = NameKind::kFactor;
    knob.value = 1;
  }
  if (knob.origin == Knob::Origin::kArgument && is_other) {
    knob.role = shapes ? Knob::Role::kSize : Knob::Role::kNone;
    if (!shapes) knob.value = 1;
  } else if (IsTuned(knob.kind) || (is_other && (shapes || steers))) {
    knob.role = Knob::Role::kParameter;
  } else {
    knob.role =
        knob.kind == NameKind::kSize && !knob.given ? Knob::Role::kSize : Knob::Role::kSetting;
  }
}

Numbers Study::Baseline() const {
  Numbers numbers;
  for (const Knob& knob : knobs) numbers[knob.name] = static_cast<double>(knob.value);
  return numbers;
}

const Knob* Study::FindKnob(const std::string& name) const {
  const auto found = std::ranges::find(knobs, name, &Knob::name);
  return found == knobs.end() ? nullptr : &*found;
}

bool Study::NamesAny(const Polynomial& value, Knob::Role role) const {
  return std::ranges::any_of(
      knobs, [&](const Knob& knob) { return knob.role == role && value.Has(knob.name); });
}

Knob& Study::Invent(std::string name, Knob::Role role, std::int64_t value) {
  while (FindKnob(name) != nullptr || std::ranges::count(type_names, name) > 0) name += '_';
  return knobs.emplace_back(
      Knob{.name = name, .origin = Knob::Origin::kInvented, .role = role, .value = value});
}

}  // namespace tunefleet::starter
