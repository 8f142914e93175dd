#include "client/starter/name_scan.h"

#include <algorithm>
#include <cctype>

#include "client/starter/names.h"

namespace tunefleet::starter {
namespace {

constexpr std::size_t kLongestDeclaration = 400;  // In tokens.

bool IsToolchainsOwn(const Token& token) {
  const std::string& name = token.text;
  for (const std::string_view prefix :
       {"_", "CL_", "CLK_", "CLOCK", "M_", "FLT_", "DBL_", "HUGE_", "CUDA", "cuda", "CUB_", "EXIT_",
        "SEEK_", "memory_order", "memory_scope"}) {
    if (name.starts_with(prefix)) return true;
  }
  const bool is_limit = name.ends_with("_MAX") || name.ends_with("_MIN");
  for (const std::string_view type : {"INT", "LONG", "SHRT", "CHAR", "SIZE_", "HALF", "RAND"}) {
    if (is_limit && name.find(type) <= 2) return true;  // As in INT32_MAX and ULLONG_MAX.
  }
  return IsQualifier(token) || IsBuiltInTypeWord(token) || name.ends_with("_t") ||
         token.IsAnyOf({"break",    "continue", "default", "do",        "else",     "return",
                        "this",     "true",     "false",   "nullptr",   "public",   "protected",
                        "template", "sizeof",   "case",    "NULL",      "NAN",      "INFINITY",
                        "MAXFLOAT", "I",        "EOF",     "FILE",      "warpSize", "threadIdx",
                        "blockIdx", "blockDim", "gridDim", "dim3",      "stdout",   "stderr",
                        "stdin",    "errno",    "kernel",  "namespace", "if"});
}

// `static_cast<int>(x)` or `vector<float> v`, rather than `TILE < n && m > k`.
bool IsTemplateName(TokenSpan tokens, std::size_t at) {
  if (At(tokens, at + 1).text != "<") return false;
  const TokenSpan near = Between(tokens, at + 1, at + kLongestDeclaration);
  return Closer(near, 0) < near.size() && !Mentions(Inside(near, 0), {"&&", "||", "?"});
}

// By its neighbours.
bool CannotBeANumber(TokenSpan tokens, std::size_t at) {
  const Token& before = At(tokens, at - 1);
  const Token& after = At(tokens, at + 1);
  return (before.is_name() && !before.IsAnyOf({"return", "case", "else"})) || after.is_name() ||
         before.IsAnyOf({"++", "--", "}"}) || IsTemplateName(tokens, at) ||
         (before.text == "&" && At(tokens, at - 2).IsAnyOf({"(", ",", "="})) ||
         after.IsAnyOf({"(", "[", "{", ".", "->", "::", "=", "+=", "-=", "*=", "/=", "++", "--"});
}

void AddDeclaredNames(TokenSpan tokens, std::set<std::string>& declared) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is_name() || At(tokens, i - 1).IsAnyOf({".", "->", "::"})) continue;
    if (CannotBeANumber(tokens, i)) declared.insert(tokens[i].text);
    if (i > 0 && !tokens[i - 1].IsAnyOf({";", "{", "}"}) && At(tokens, i - 2).text != "for")
      continue;
    const TokenSpan near = Between(tokens, i, i + kLongestDeclaration);
    const TokenSpan statement = near.first(FindOutside(near, ";"));
    if (FindOutside(statement, "{") < FindOutside(statement, "=")) continue;  // A function.
    for (const Variable& variable : DeclaredBy(statement)) {
      declared.insert(variable.name);
      for (const Token& word : variable.type) {
        if (!Mentions(variable.type, {"<"})) declared.insert(word.text);
      }
    }
  }
}

void AddNames(TokenSpan tokens, std::vector<std::string>& names) {
  for (const Token& token : tokens) {
    if (token.is_name()) names.push_back(token.text);
    if (!token.chosen_by.empty()) names.push_back(token.chosen_by);
  }
}

void AddNames(const Variable& variable, std::vector<std::string>& names) {
  AddNames(variable.type, names);
  AddNames(variable.value, names);
  for (const Tokens& extent : variable.extents) AddNames(extent, names);
}

bool HoldsLine(const Function& function, int line) {
  return line > 0 && function.first.line <= line && line <= function.last.line;
}

void AddNames(const Function& function, const Preprocessed& source,
              std::vector<std::string>& names) {
  AddNames(function.body, names);
  AddNames(function.launch_bound, names);
  for (const Tokens& extent : function.required_block) AddNames(extent, names);
  for (const Variable& parameter : function.parameters) AddNames(parameter, names);
  for (const Token& token : source.other_code) {
    if (HoldsLine(function, token.line)) names.push_back(token.text);
  }
}

}  // namespace

std::vector<std::string> UndefinedNames(const Preprocessed& source, const Outline& outline,
                                        const TypeTable& types) {
  std::set<std::string> known;
  AddDeclaredNames(source.code, known);
  AddDeclaredNames(source.other_code, known);
  for (const Variable& global : outline.globals) known.insert(global.name);
  for (const Function& function : outline.functions) {
    for (const Variable& parameter : function.parameters) {
      known.insert(parameter.name);
      for (const Token& word : parameter.type) known.insert(word.text);
    }
  }
  // Where names may come from elsewhere, one in lower case has to look the part.
  const bool may_be_foreign = !source.missing_headers.empty() || Mentions(source.code, {"using"});
  std::vector<std::string> names;
  for (const TokenSpan tokens : {TokenSpan(source.code), TokenSpan(source.other_code)}) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Token& token = tokens[i];
      const bool is_attribute =
          token.text == "["
              ? At(tokens, i + 1).text == "["
              : token.text == "__attribute__" &&
                    !Mentions(Inside(tokens, i + 1),
                              {"reqd_work_group_size", "vector_size", "ext_vector_type"});
      if (is_attribute) i = Closer(tokens, token.text == "[" ? i : i + 1);
      if (!token.is_name() || At(tokens, i - 1).IsAnyOf({".", "->", "::"}) ||
          known.contains(token.text) || source.macros.contains(token.text) ||
          (IsToolchainsOwn(token) && !source.tested.contains(token.text)) ||
          types.Find(tokens.subspan(i, 1))) {
        continue;
      }
      const bool has_lower_case =
          std::ranges::any_of(token.text, [](unsigned char c) { return std::islower(c) != 0; });
      if (may_be_foreign && has_lower_case && KindOfName(token.text) == NameKind::kOther) continue;
      names.push_back(token.text);
      known.insert(token.text);
    }
  }
  return names;
}

std::set<std::string> NamesReachedFrom(const Function& kernel, const Preprocessed& source,
                                       const Outline& outline) {
  std::vector<std::string> pending;
  AddNames(kernel, source, pending);
  std::set<std::string> reached;
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (!reached.insert(name).second) continue;
    for (const Function& function : outline.functions) {
      if (function.name == name) AddNames(function, source, pending);
    }
    for (const Variable& global : outline.globals) {
      if (global.name == name) AddNames(global, pending);
    }
    if (source.macros.contains(name)) AddNames(source.macros.at(name).body, pending);
    if (outline.type_aliases.contains(name)) AddNames(outline.type_aliases.at(name), pending);
  }
  return reached;
}

}  // namespace tunefleet::starter
