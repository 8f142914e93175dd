#include <fmt/core.h>

#include <algorithm>

#include "client/starter/study.h"
#include "core/expr/expression.h"
#include "core/job/macro_scan.h"

namespace tunefleet::starter {
namespace {

constexpr int kDeepestDefinition = 4;

// `name` may be a word that a job reserves.
std::string NameInJob(const std::string& name) {
  return IsAnyOf(name, "i device time_ms") || !IsExpressionName(name) ? name + '_' : name;
}

// Of an expression in `body` before `end`, by the definitions before it.
std::optional<std::int64_t> ValueIn(const Study& study, TokenSpan body, TokenSpan expression,
                                    int depth = 0) {
  return ConstantOf(expression, [&](std::size_t at) -> std::optional<std::int64_t> {
    const std::string& name = expression[at];
    if (depth > kDeepestDefinition) return std::nullopt;
    for (std::size_t i = body.size(); i-- > 0;) {
      if (body[i] != name || At(body, i + 1) != "=") continue;
      const TokenSpan rest = Between(body, i + 2);
      const TokenSpan value = rest.first(std::min(Find(rest, ";"), Find(rest, ",")));
      return ValueIn(study, body.first(i), value, depth + 1);
    }
    if (study.source.macros.contains(name)) return study.source.macros.at(name).number;
    if (!study.outline.globals.contains(name)) return std::nullopt;
    return ValueIn(study, {}, study.outline.globals.at(name).value, depth + 1);
  });
}

struct SignatureReader {
  void Reach(TokenSpan tokens) {
    for (const std::string& token : tokens) {
      if (study.reached.insert(token).second)
        names.push_back(token.substr(token[0] == '@' ? 1 : 0));
    }
  }

  void ReachAll() {
    Reach(study.kernel.head);
    Reach(study.kernel.body);
    std::multimap<std::string, TokenSpan> uses;
    for (const Function& one : study.outline.functions) uses.emplace(one.name, one.body);
    uses.erase(study.kernel.name);
    for (const auto& [name, global] : study.outline.globals) {
      uses.emplace(name, global.value);
      for (const Tokens& extent : global.extents) uses.emplace(name, extent);
    }
    for (std::size_t i = 0; i < names.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      for (auto [use, end] = uses.equal_range(names[i]); use != end; ++use) Reach(use->second);
    }
    for (const std::string& mark : study.outline.marks) {  // As one that chooses a typedef.
      const auto tested = study.source.tested.find(mark.substr(1));
      if (tested != study.source.tested.end() && tested->second.size() > 1) Reach(Tokens{mark});
    }
  }

  // From the first place where the source instantiates or launches the kernel.
  void ReadLaunch() {
    for (const Function& function : study.outline.functions) {
      const TokenSpan body = function.body;
      const std::size_t at = std::ranges::find(body, study.kernel.name) - body.begin();
      if (!IsAnyOf(At(body, at + 1), "< <<<") || function.scope != study.kernel.scope) continue;
      launcher = &function;
      before = body.first(at);
      if (body[at + 1] == "<") instance = Split(Inside(body, at + 1));
      const TokenSpan rest = Between(body, body[at + 1] == "<" ? Closer(body, at + 1) + 1 : at + 1);
      const std::vector<TokenSpan> launch = Split(Between(rest, 1, Find(rest, ">>")));
      if (At(rest, 0) != "<<<" || launch.size() < 2) return;
      TokenSpan block = At(launch[1], 0) == "dim3" ? Inside(launch[1], 1) : launch[1];
      for (std::size_t i = 1; i < at; ++i) {
        if (body[i - 1] == "dim3" && body[i] == TextOf(launch[1])) block = Inside(body, i + 1);
      }
      for (const TokenSpan extent : Split(block)) {
        study.launched_block.push_back(ValueIn(study, before, extent).value_or(0));
      }
      return;
    }
  }

  void AddTemplateParameter(const Variable& parameter, std::size_t index) {
    const TokenSpan given = index < instance.size() ? instance[index] : parameter.value;
    const std::string text = TextOf(given);
    const std::optional<std::int64_t> number = ValueIn(study, before, given);
    // What the launcher is given itself means nothing outside it.
    const auto is_its = [&](const Variable& one) { return Mentions(given, one.name); };
    const bool is_local =
        index < instance.size() &&
        (std::ranges::any_of(launcher->template_parameters, is_its) ||
         (given.size() == 1 && Mentions(before, text) && !ElementTypeNamed(text)));
    std::string argument = NameInJob(parameter.name);
    if (!number && !given.empty() && !is_local && !ElementTypeNamed(text)) {
      argument = text;
    } else if (Mentions(parameter.type, "typename class")) {
      const Meaning::Kind kind = MeaningOf(argument).kind;
      const char* usual = kind == Meaning::kIndex                             ? "int"
                          : kind == Meaning::kOther || kind == Meaning::kSize ? "float"
                                                                              : "";
      study.types[argument] = ElementTypeNamed(text) ? text : usual;
    } else {
      Knob knob = {argument, Knob::kTemplate, number};
      const std::string type = TextOf(Unqualified(parameter.type));
      if (type == "bool") {  // Most, such as kCausal or has_bias, change the result.
        knob.meaning.kind = knob.meaning.is_tuned() ? Meaning::kFlag : Meaning::kSetting;
      }
      if (type == "bool" || !ElementTypeNamed(type)) knob.value = number.value_or(0);
      if (!ElementTypeNamed(type) && type != "auto") argument = '(' + type + ')' + argument;
      Add(knob);
    }
    study.template_arguments.push_back(argument);
  }

  // Sorts the source's names by how it uses them, since a macro is never declared or called.
  void SortNames() {
    const Tokens& code = study.source.code;
    for (std::size_t i = 0; i < code.size(); ++i) {
      if (!IsName(code[i])) continue;
      const std::string& last = At(code, i - 1);
      const std::string& next = At(code, i + 1);
      const bool is_declared = IsName(last) && !IsName(next) && next != "*" && last != "return";
      if (is_declared || IsAnyOf(last, ". -> ::") || IsAnyOf(next, "= ( [ :: .")) {
        not_macros.insert(code[i]);
      }
    }
  }

  void AddMacro(const std::string& name, bool is_reached) {
    const Meaning meaning = MeaningOf(name);
    if (!IsName(name) || meaning.kind == Meaning::kDebug) return;
    if (const auto macro = study.source.macros.find(name); macro != study.source.macros.end()) {
      const Knob::Origin origin = macro->second.is_default ? Knob::kDefault : Knob::kFixed;
      if (macro->second.number) Add({name, origin, macro->second.number});
      return;
    }
    const bool is_tested = study.source.tested.contains(name);
    const bool is_capitals = std::ranges::none_of(name, [](char c) { return c >= 'a'; });
    if (not_macros.contains(name) || IsAnyOf(name, "_* CLK_* unroll simd tile local vector") ||
        (!is_capitals && !is_tested && meaning.kind > Meaning::kSetting && !IsTypeMacro(name))) {
      return;
    }
    // The compiler does not see what only an #if reads, or what is in a branch that it skips.
    const bool is_suspect = is_reached && (is_tested || meaning.is_tuned());
    if (is_suspect) (void)study.questions.ValueOf(name);
    if (!study.questions.undefined.contains(name) &&
        !((!has_compiler || study.language.is_fortran()) && is_suspect)) {
      return;
    }
    Knob knob = {name, Knob::kUndefined};
    if (is_tested && !meaning.is_tuned()) knob.value = 0;
    if (is_tested && study.source.tested.at(name).size() > 1) {
      knob.value = *study.source.tested.at(name).begin();
    }
    if (IsTypeMacro(name)) {
      study.types[name] = "float";
    } else if (is_reached) {
      Add(knob);
    } else {
      study.options.push_back(fmt::format("-D{}={}", name, knob.value));
    }
  }

  [[nodiscard]] bool IsTypeMacro(const std::string& name) const {
    const bool is_capitals = std::ranges::none_of(name, [](char c) { return c >= 'a'; });
    const auto has_it = [&](const Variable& one) { return Unqualified(one.type) == Tokens{name}; };
    return (is_capitals || IsAnyOf(name, "real real_t dtype scalar_t")) &&
           std::ranges::any_of(study.outline.functions, [&](const Function& function) {
             return std::ranges::any_of(function.parameters, has_it);
           });
  }

  void AddMacros() {
    SortNames();
    for (const std::string& name : names) AddMacro(name, /*is_reached=*/true);
    for (const std::string& name : study.questions.undefined) {
      if (std::ranges::count(names, name) == 0) AddMacro(name, /*is_reached=*/false);
    }
    Tokens defaults = {fmt::format("-D{}", kKernelTunerMacro)};
    bool is_for_kernel_tuner = false;
    for (const auto& [name, macro] : study.source.macros) {
      // A BLOCK_SIZE that no code names is there for the launch.
      if (macro.is_default && MeaningOf(name).kind == Meaning::kBlock &&
          !study.language.is_host() && std::ranges::count(study.source.code, name) == 0) {
        AddMacro(name, /*is_reached=*/true);
      }
      if (!macro.is_under_kernel_tuner || macro.parameters) continue;
      is_for_kernel_tuner |= study.FindKnob(name) != nullptr;
      if (study.FindKnob(name) == nullptr)
        defaults.push_back("-D" + name + '=' + TextOf(macro.body));
    }
    // With `kernel_tuner` defined, the job has to give all that is under its #ifndef.
    if (is_for_kernel_tuner)
      study.options.insert(study.options.end(), defaults.begin(), defaults.end());
  }

  void Add(const Knob& knob) {
    if (study.FindKnob(knob.name) == nullptr) study.knobs.push_back(knob);
  }

  // A struct of numbers of one type is a vector, and any other is bytes.
  static void TakeTypeOfFields(Slot& slot) {
    const ElementType element = slot.fields[0].type.element;
    const bool is_uniform = std::ranges::all_of(slot.fields, [&](const Slot& one) {
      return !one.is_buffer && one.type.kind == Type::kNumbers && one.type.element == element;
    });
    if (slot.type.kind == Type::kUnknown) return;
    slot.type.kind = is_uniform ? Type::kNumbers : Type::kClass;
    slot.type.element = is_uniform ? element : ElementType::kUint8;
  }

  // `is_passed`: it is not behind a pointer.
  Slot SlotOf(Variable variable, const std::string& path, bool is_passed, int depth = 0) {
    const bool is_array = depth == 0 && !variable.extents.empty();
    Slot slot = {variable, path, is_array || variable.stars > 0};
    std::string first = path;
    for (std::size_t i = 0; i < variable.extents.size() + variable.stars; ++i) first += "[0]";
    if (variable.stars + (is_array ? 1 : 0) > 1 || depth > kDeepestDefinition) return slot;
    const Tokens type = Unqualified(variable.type);
    slot.type = At(type, 0) == "void" ? Type{Type::kNumbers, ElementType::kFloat32, 4}
                                      : study.TypeOf(first, type);
    if (slot.type.kind == Type::kPointer && !slot.is_buffer) {  // By a typedef.
      ++variable.stars;
      return SlotOf(variable, path, is_passed, depth);
    }
    is_passed = is_passed && !slot.is_buffer && variable.extents.empty();
    const auto record = study.outline.structs.find(At(type, Find(type, "<") - 1));
    if (record != study.outline.structs.end() && !record->second.empty()) {
      for (const Variable& field : record->second) {
        slot.fields.push_back(SlotOf(field, first + '.' + field.name, is_passed, depth + 1));
      }
      TakeTypeOfFields(slot);
    } else if (slot.type.kind == Type::kClass &&
               (slot.is_buffer || study.language.syntax == Language::Syntax::kC)) {
      const Type lane = study.TypeOf(first + "[0]", {});  // If it is a vector.
      if (lane.kind == Type::kNumbers) slot.type = {lane.kind, lane.element, slot.type.bytes};
    }
    if (!slot.is_buffer && !variable.extents.empty()) {
      slot.type.bytes = study.questions.ValueOf("sizeof(" + path + ')').value_or(0);
    } else if (is_passed && slot.fields.empty() && slot.type.kind == Type::kNumbers &&
               IsInteger(slot.type.element) && slot.type.element != ElementType::kBool &&
               slot.type.bytes == static_cast<double>(BytesOf(slot.type.element)) &&
               !Mentions(type, "cudaTextureObject_t hipTextureObject_t")) {
      slot.knob = NameInJob(variable.name);
      Knob knob = {slot.knob, Knob::kArgument};
      if (knob.meaning.kind == Meaning::kWidth) knob.meaning.kind = Meaning::kSize;
      if (knob.meaning.kind > Meaning::kSetting) knob.value = MeaningOf("n").usual;
      Add(knob);
    }
    return slot;
  }

  Study& study;
  bool has_compiler;
  Tokens names = {};  // Those that are reached, in order.
  std::set<std::string> not_macros = {};
  const Function* launcher = nullptr;
  TokenSpan before = {};  // Its body, up to the kernel's name.
  std::vector<TokenSpan> instance = {};
};

}  // namespace

void ReadSignature(Study& study, bool has_compiler) {
  SignatureReader reader{study, has_compiler};
  reader.ReachAll();
  reader.ReadLaunch();
  for (const Variable& parameter : study.kernel.template_parameters) {
    reader.AddTemplateParameter(parameter, study.template_arguments.size());
  }
  reader.AddMacros();
  for (const Variable& parameter : study.kernel.parameters) {
    study.slots.push_back(reader.SlotOf(parameter, parameter.name, /*is_passed=*/true));
  }
  for (const auto& [name, global] : study.outline.globals) {
    if (Mentions(global.type, "__constant__") && global.value.empty() &&
        study.reached.contains(name)) {
      study.slots.push_back(reader.SlotOf(global, name, /*is_passed=*/false));
    }
  }
}

const Knob* Study::FindKnob(const std::string& name) const {
  const auto found = std::ranges::find(knobs, name, &Knob::name);
  return found == knobs.end() ? nullptr : &*found;
}

Type Study::TypeOf(const std::string& lvalue, TokenSpan spelled) const {
  const std::string text = TextOf(spelled);
  if (source.macros.contains(text)) spelled = source.macros.at(text).body;
  return questions.TypeOf(lvalue, types.contains(text) ? Tokens{types.at(text)} : Copied(spelled));
}

}  // namespace tunefleet::starter
