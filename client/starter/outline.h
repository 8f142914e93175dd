#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/starter/tokens.h"

// What a source declares at its top level.
namespace tunefleet::starter {

// A parameter, a field or a variable.
struct Variable {
  std::string name;  // A parameter may have none.
  Tokens type = {};  // With its qualifiers, and without stars.
  int stars = 0;
  bool is_reference = false;
  std::vector<Tokens> extents = {};  // What each [] holds.
  Tokens value = {};                 // After the =.
};

struct Function {
  std::string name;
  std::string scope = {};  // "outer::inner::"
  Tokens head = {};        // The qualifiers and the type that it returns.
  std::vector<Variable> template_parameters = {};
  std::vector<Variable> parameters = {};
  Tokens body = {};
  Tokens launch_bound = {};                 // The most threads in a block.
  std::vector<Tokens> required_block = {};  // OpenCL's reqd_work_group_size.
  Token first = {};
  Token last = {};
};

struct Outline {
  std::vector<Function> functions;               // Those with a body.
  std::map<std::string, Variable> type_aliases;  // The `value` of a vector is its lanes.
  std::map<std::string, std::vector<Variable>> structs;
  std::vector<Variable> globals;
  std::vector<Tokens> declarations;  // All else: those with a ";", and methods.
};

[[nodiscard]] Outline OutlineOf(TokenSpan code);

// How many tokens the type takes that `tokens` start with, if they start with one.
[[nodiscard]] std::size_t TypeLength(TokenSpan tokens);

// The variables of `const float *a = x, b[4]`. None if `statement` is no declaration.
[[nodiscard]] std::vector<Variable> DeclaredBy(TokenSpan statement);

[[nodiscard]] bool IsQualifier(const Token& token);
[[nodiscard]] bool IsBuiltInTypeWord(const Token& token);

}  // namespace tunefleet::starter
