#include "client/starter/outline.h"

#include <algorithm>

namespace tunefleet::starter {
namespace {

constexpr std::string_view kQualifiers =
    "const volatile static extern constexpr register inline restrict __restrict* __global global "
    "__local local __constant constant __private private __shared__ __constant__ __device__ "
    "read_only __read_only write_only __write_only __grid_constant__";

Tokens WithoutAttributes(TokenSpan tokens) {
  Tokens kept;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "[" && At(tokens, i + 1) == "[") {
      i = Closer(tokens, i);
    } else if (At(tokens, i + 1) == "(" &&
               (tokens[i].ends_with("__") || IsAnyOf(tokens[i], "alignas __declspec"))) {
      i = Closer(tokens, i + 1);
    } else if (tokens[i][0] != '@') {
      kept.push_back(tokens[i]);
    }
  }
  return kept;
}

// Also without the libraries' macros that stand before a declaration with no ";".
Tokens PlainHead(TokenSpan head) {
  Tokens plain = WithoutAttributes(head);
  while (At(plain, 1) == "(" && IsName(At(plain, Closer(plain, 1) + 1))) {
    plain = Copied(Between(plain, Closer(plain, 1) + 1));
  }
  return plain;
}

// How many tokens the type takes that `tokens` start with, if they start with one.
std::size_t TypeLength(TokenSpan tokens) {
  bool has_base = false;
  std::size_t end = 0;
  for (; IsName(At(tokens, end)); ++end) {
    // Outside OpenCL, `local` and its kin are ordinary names.
    const std::string& next = At(tokens, end + 1);
    const bool is_qualifier = IsAnyOf(tokens[end], kQualifiers) && (IsName(next) || next == "*");
    if (is_qualifier || IsAnyOf(tokens[end], "const struct enum typename")) continue;
    const char* words = "unsigned signed char short int long float double _Complex complex";
    if (has_base && !IsAnyOf(tokens[end], words)) break;
    has_base = true;
    while (IsAnyOf(At(tokens, end + 1), ":: <")) {
      end = tokens[end + 1] == "::" ? end + 2 : Closer(tokens, end + 1);
    }
    if (end >= tokens.size()) return 0;
  }
  return has_base ? end : 0;
}

// Of `* const a[4] = x`, `(*a)[4]` or `a(x)`.
Variable ReadDeclarator(TokenSpan type, TokenSpan tokens) {
  const std::size_t equals = Find(tokens, "=");
  Variable variable{.name = "", .type = Copied(type), .value = Copied(Between(tokens, equals + 1))};
  for (std::size_t i = 0; i < equals; ++i) {
    if (tokens[i] == "[") {
      variable.extents.push_back(Copied(Inside(tokens, i)));
      i = Closer(tokens, i);
    } else if (IsAnyOf(tokens[i], "( {") && !variable.name.empty()) {
      variable.value = Copied(Inside(tokens, i));
      break;
    } else if (tokens[i] == ")" && variable.stars > 0 && At(tokens, i + 1) == "[") {
      --variable.stars;
      variable.extents.emplace_back();
    } else if (IsName(tokens[i]) && !IsAnyOf(tokens[i], "const volatile restrict __restrict*")) {
      variable.name = tokens[i];
    }
    variable.stars += At(tokens, i) == "*" ? 1 : 0;
    variable.is_reference |= At(tokens, i) == "&";
  }
  return variable;
}

std::vector<Variable> ReadParameters(TokenSpan list, bool of_template) {
  std::vector<Variable> parameters;
  for (const TokenSpan one : Split(list)) {
    if (TextOf(one) == "void") continue;
    const bool is_type = of_template && IsAnyOf(At(one, 0), "typename class");
    const std::size_t length = is_type ? 1 : TypeLength(one);
    Variable& added =
        parameters.emplace_back(ReadDeclarator(one.first(length), Between(one, length)));
    if (added.name.empty()) added.name = "argument_" + std::to_string(parameters.size());
  }
  return parameters;
}

// `tokens` are a whole declaration, without its ";".
void ReadDeclaration(TokenSpan tokens, Outline& outline) {
  const std::size_t open = Find(tokens, "{");
  const std::size_t equals = Find(tokens, "=");
  if (open >= equals && Find(tokens, "(") >= equals) {
    for (const Variable& one : DeclaredBy(tokens)) outline.globals[one.name] = one;
  }
  if (open >= equals || Mentions(tokens.first(open), "enum union :")) return;
  if (Mentions(tokens, "extern") && Mentions(tokens, "__shared__")) {
    outline.shared_memory_structs.insert(
        At(tokens, tokens[0] == "typedef" ? Closer(tokens, open) + 1 : 1));
  }
  std::vector<Variable> fields;
  for (TokenSpan member : Split(Inside(tokens, open), ";")) {
    while (Find(member, "(") < Find(member, "=")) {  // A method, which no ";" may follow.
      member = Between(member, Closer(member, Find(member, "{")) + 1);
    }
    if (At(member, 1) == ":") member = Between(member, 2);
    if (Mentions(member, "static using typedef friend enum")) continue;
    for (const Variable& field : DeclaredBy(member)) fields.push_back(field);
  }
  outline.structs[At(tokens, open - 1)] = fields;
  if (tokens[0] == "typedef") outline.structs[At(tokens, Closer(tokens, open) + 1)] = fields;
}

}  // namespace

std::vector<Variable> DeclaredBy(TokenSpan statement) {
  const std::size_t equals = Find(statement, "=");
  Tokens plain = WithoutAttributes(statement.first(equals));
  plain.insert(plain.end(), statement.begin() + static_cast<std::ptrdiff_t>(equals),
               statement.end());
  const std::size_t length = TypeLength(plain);
  std::size_t name = length;
  while (IsAnyOf(At(plain, name), "* &")) ++name;
  if (length == 0 || !IsName(At(plain, name))) return {};
  std::vector<Variable> variables;
  for (const TokenSpan one : Split(Between(plain, length))) {
    variables.push_back(ReadDeclarator(Between(plain, 0, length), one));
  }
  return variables;
}

Outline OutlineOf(TokenSpan code) {
  Outline outline;
  Tokens scopes = {""};
  std::size_t start = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i][0] == '@') outline.marks.push_back(code[i]);
    if (code[i] == "(" || code[i] == "[") i = Closer(code, i);
    if (!IsAnyOf(At(code, i), "; { }")) continue;
    const TokenSpan head = Between(code, start, i);
    const Tokens plain = PlainHead(head);
    const std::size_t template_length = At(plain, 0) == "template" ? Closer(plain, 1) + 1 : 0;
    const TokenSpan rest = Between(plain, template_length);
    if (code[i] == ";") {
      ReadDeclaration(rest, outline);
    } else if (code[i] == "}") {
      if (scopes.size() > 1) scopes.pop_back();
    } else if (At(plain, 0) == "namespace" || TextOf(plain) == "extern \"C\"") {
      const bool is_named = plain[0] == "namespace" && plain.size() > 1;
      scopes.push_back(scopes.back() + (is_named ? TextOf(Between(plain, 1)) + "::" : ""));
    } else {
      const TokenSpan body = Inside(code, i);
      i = Closer(code, i);
      const std::size_t open = Find(rest, "(");
      if (open == rest.size() || (Find(rest, "=") < open && !Mentions(rest, "operator"))) continue;
      if (IsName(At(rest, open - 1)) && At(rest, open - 2) != "::") {
        outline.functions.push_back(
            {rest[open - 1], scopes.back(), Copied(head),
             ReadParameters(Between(plain, 2, std::max<std::size_t>(template_length, 1) - 1),
                            /*of_template=*/true),
             ReadParameters(Inside(rest, open), /*of_template=*/false), Copied(body)});
      }
    }
    start = i + 1;
  }
  return outline;
}

Tokens Unqualified(TokenSpan type) {
  Tokens words = Copied(type);
  std::erase_if(words, [](const std::string& word) { return IsAnyOf(word, kQualifiers); });
  return words;
}

std::vector<TokenSpan> AttributeOf(const Function& function, std::string_view name) {
  const auto found = std::ranges::find(function.head, name);
  return Split(Inside(function.head, found - function.head.begin() + 1));
}

}  // namespace tunefleet::starter
