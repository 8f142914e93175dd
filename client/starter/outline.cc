#include "client/starter/outline.h"

#include <algorithm>

namespace tunefleet::starter {
namespace {

Tokens Copied(TokenSpan tokens) { return {tokens.begin(), tokens.end()}; }

bool StartsAttribute(TokenSpan tokens, std::size_t at) {
  if (At(tokens, at).text == "[") return At(tokens, at + 1).text == "[";
  return At(tokens, at + 1).text == "(" &&
         At(tokens, at)
             .IsAnyOf({"__attribute__", "__attribute", "__launch_bounds__", "__align__",
                       "__maxnreg__", "__cluster_dims__", "__declspec", "alignas"});
}

std::size_t AfterAttribute(TokenSpan tokens, std::size_t at) {
  return Closer(tokens, tokens[at].text == "[" ? at : at + 1) + 1;
}

Tokens WithoutAttributes(TokenSpan tokens) {
  Tokens kept;
  for (std::size_t i = 0; i < tokens.size();) {
    if (StartsAttribute(tokens, i)) {
      i = AfterAttribute(tokens, i);
    } else {
      kept.push_back(tokens[i++]);
    }
  }
  return kept;
}

// `* const a[4] = x`, or `(*a)[4]`.
Variable ReadDeclarator(TokenSpan type, TokenSpan tokens) {
  Variable variable = {.name = "", .type = Copied(type)};
  const std::size_t equals = FindOutside(tokens, "=");
  variable.value = Copied(Between(tokens, equals + 1));
  for (std::size_t i = 0; i < equals; ++i) {
    const Token& token = tokens[i];
    if (token.text == "[") {
      variable.extents.push_back(Copied(Inside(tokens, i)));
      i = Closer(tokens, i);
    } else if (token.IsAnyOf({"(", "{"}) && !variable.name.empty()) {
      variable.value = Copied(Inside(tokens, i));
      break;
    } else if (token.text == ")" && variable.stars > 0 && At(tokens, i + 1).text == "[") {
      --variable.stars;
      variable.extents.emplace_back();
    } else if (token.is_name() && !IsQualifier(token)) {
      variable.name = token.text;
    }
    if (token.text == "*") ++variable.stars;
    variable.is_reference |= token.text == "&";
  }
  return variable;
}

std::vector<Variable> ReadParameters(TokenSpan list) {
  std::vector<Variable> parameters;
  for (const TokenSpan one : SplitOutside(list, ",", /*in_types=*/true)) {
    if (one.empty() || (one.size() == 1 && one[0].text == "void")) continue;
    const std::size_t length = TypeLength(one);
    parameters.push_back(ReadDeclarator(one.first(length), Between(one, length)));
  }
  return parameters;
}

std::vector<Variable> ReadTemplateParameters(TokenSpan list) {
  std::vector<Variable> parameters;
  for (const TokenSpan one : SplitOutside(list, ",", /*in_types=*/true)) {
    const std::size_t length = At(one, 0).IsAnyOf({"typename", "class"}) ? 1 : TypeLength(one);
    parameters.push_back(ReadDeclarator(one.first(length), Between(one, length)));
  }
  return parameters;
}

void ReadLaunchAttributes(TokenSpan header, Function& function) {
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (!header[i].IsAnyOf({"__launch_bounds__", "reqd_work_group_size"})) continue;
    for (const TokenSpan operand : SplitOutside(Inside(header, i + 1), ",")) {
      if (header[i].text == "reqd_work_group_size") {
        function.required_block.push_back(Copied(operand));
      } else if (function.launch_bound.empty()) {
        function.launch_bound = Copied(operand);
      }
    }
  }
}

std::size_t AfterTemplateHead(TokenSpan header) {
  const auto word = std::ranges::find(header, "template", &Token::text);
  return word == header.end() ? 0 : Closer(header, word - header.begin() + 1) + 1;
}

// `header` is all before the body.
std::optional<Function> ReadFunction(TokenSpan header) {
  Function function;
  ReadLaunchAttributes(header, function);
  const Tokens plain = WithoutAttributes(header);
  const std::size_t start = AfterTemplateHead(plain);
  const TokenSpan rest = Between(plain, start);
  const std::size_t open = FindOutside(rest, "(");
  if (open == rest.size() || !At(rest, open - 1).is_name() || At(rest, open - 2).text == "::") {
    return std::nullopt;
  }
  if (start > 0) {
    function.template_parameters = ReadTemplateParameters(Inside(plain, FindOutside(plain, "<")));
  }
  function.name = rest[open - 1].text;
  function.head = Copied(rest.first(open - 1));
  function.parameters = ReadParameters(Inside(rest, open));
  return function;
}

void ReadRecord(TokenSpan tokens, std::size_t open, Outline& outline) {
  const TokenSpan body = Inside(tokens, open);
  if (Mentions(tokens.first(open), {"enum"})) {
    for (const TokenSpan one : SplitOutside(body, ",")) {
      outline.globals.push_back(ReadDeclarator(Tokens{{"const"}, {"int"}}, one));
    }
    if (At(tokens, open - 1).text != "enum") {
      outline.type_aliases[At(tokens, open - 1).text] = {.name = "", .type = {{"int"}}};
    }
    return;
  }
  std::vector<Variable> fields;
  for (const TokenSpan statement : SplitOutside(body, ";")) {
    if (FindOutside(statement, "(") < statement.size()) continue;
    for (const Variable& field : DeclaredBy(statement)) fields.push_back(field);
  }
  for (const Token& name : {At(tokens, open - 1), At(tokens, Closer(tokens, open) + 1)}) {
    if (name.is_name() && name.text != "struct") outline.structs[name.text] = fields;
  }
}

// The lanes of a vector type of GCC or Clang, as an expression; nothing for any other type.
Tokens LanesByAttribute(TokenSpan statement, TokenSpan element) {
  for (std::size_t i = 0; i < statement.size(); ++i) {
    if (!statement[i].IsAnyOf({"vector_size", "ext_vector_type"})) continue;
    Tokens lanes = Copied(Between(statement, i + 1, Closer(statement, i + 1) + 1));
    if (statement[i].text == "ext_vector_type") return lanes;
    lanes.insert(lanes.end(), {{"/"}, {"sizeof"}, {"("}});
    lanes.insert(lanes.end(), element.begin(), element.end());
    lanes.push_back({")"});
    return lanes;
  }
  return {};
}

void ReadDeclaration(TokenSpan statement, Outline& outline) {
  const Tokens tokens = WithoutAttributes(statement);
  const std::size_t open = FindOutside(tokens, "{");
  const std::size_t equals = FindOutside(tokens, "=");
  if (open < equals) {
    ReadRecord(tokens, open, outline);
  } else if (At(tokens, 0).text == "using" && At(tokens, 2).text == "=") {
    const TokenSpan type = Between(tokens, 3);
    const std::size_t length = TypeLength(type);
    outline.type_aliases[tokens[1].text] =
        ReadDeclarator(type.first(length), Between(type, length));
  } else if (At(tokens, 0).text == "typedef") {
    for (Variable& one : DeclaredBy(Between(tokens, 1))) {
      one.value = LanesByAttribute(statement, one.type);
      outline.type_aliases[one.name] = one;
    }
  } else if (FindOutside(tokens, "(") >= equals) {
    for (const Variable& variable : DeclaredBy(tokens)) outline.globals.push_back(variable);
  }
}

}  // namespace

bool IsQualifier(const Token& token) {
  return token.IsAnyOf(
      {"const",     "volatile",    "static",       "extern",       "constexpr",        "register",
       "restrict",  "__restrict",  "__restrict__", "struct",       "typename",         "enum",
       "__global",  "global",      "__local",      "local",        "__constant",       "constant",
       "__private", "private",     "__shared__",   "__constant__", "__device__",       "inline",
       "read_only", "__read_only", "write_only",   "__write_only", "__grid_constant__"});
}

bool IsBuiltInTypeWord(const Token& token) {
  return token.IsAnyOf({"unsigned", "signed", "char", "short", "int", "long", "float", "double",
                        "bool", "void", "auto", "_Complex", "complex"});
}

std::size_t TypeLength(TokenSpan tokens) {
  bool has_base = false;
  std::size_t end = 0;
  for (; At(tokens, end).is_name(); ++end) {
    const Token& token = tokens[end];
    // Outside OpenCL, `local` and its kin are ordinary names.
    const bool is_followed = At(tokens, end + 1).is_name() || At(tokens, end + 1).text == "*";
    if (IsQualifier(token) && (is_followed || token.text == "const")) continue;
    if (IsBuiltInTypeWord(token) && At(tokens, end + 1).text != "<") {
      has_base = true;
      continue;
    }
    if (has_base) break;
    has_base = true;
    while (At(tokens, end + 1).IsAnyOf({"::", "<"})) {
      end = tokens[end + 1].text == "::" ? end + 2 : Closer(tokens, end + 1);
    }
    if (end >= tokens.size()) return 0;
  }
  return has_base ? end : 0;
}

std::vector<Variable> DeclaredBy(TokenSpan statement) {
  const Tokens plain = WithoutAttributes(statement);
  const std::size_t length = TypeLength(plain);
  std::size_t name = length;
  while (At(plain, name).IsAnyOf({"*", "&"})) ++name;
  if (length == 0 || !At(plain, name).is_name()) return {};
  std::vector<Variable> variables;
  for (const TokenSpan one : SplitOutside(Between(plain, length), ",")) {
    variables.push_back(ReadDeclarator(Between(plain, 0, length), one));
  }
  return variables;
}

Outline OutlineOf(TokenSpan code) {
  Outline outline;
  std::vector<std::string> scopes = {""};
  std::size_t start = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].IsAnyOf({"(", "["})) i = Closer(code, i);
    if (!At(code, i).IsAnyOf({";", "{", "}"})) continue;
    const TokenSpan header = Between(code, start, i);
    const TokenSpan rest = Between(header, AfterTemplateHead(header));
    if (code[i].text == ";") {
      ReadDeclaration(header, outline);
      outline.declarations.push_back(Copied(Between(code, start, i + 1)));
    } else if (code[i].text == "}") {
      if (scopes.size() > 1) scopes.pop_back();
    } else if (At(header, 0).text == "namespace") {
      scopes.push_back(scopes.back() + (header.size() > 1 ? TextOf(header.subspan(1)) + "::" : ""));
    } else if (header.size() == 2 && header[0].text == "extern") {
      scopes.push_back(scopes.back());
    } else {
      const TokenSpan body = Inside(code, i);
      i = Closer(code, i);
      const Tokens plain = WithoutAttributes(rest);
      const bool has_value = FindOutside(plain, "=") < plain.size();
      if (has_value || FindOutside(plain, "(") == plain.size()) continue;  // It ends at its ";".
      if (std::optional<Function> function = ReadFunction(header)) {
        function->scope = scopes.back();
        function->body = Copied(body);
        function->first = header[0];
        function->last = At(code, i);
        outline.functions.push_back(*std::move(function));
      } else {
        outline.declarations.push_back(Copied(Between(code, start, i + 1)));
      }
    }
    start = i + 1;
  }
  return outline;
}

}  // namespace tunefleet::starter
