#pragma once

#include <map>
#include <set>

#include "client/starter/tokens.h"

// What a source declares at its top level: names and spellings. Their meaning is the compiler's.
namespace tunefleet::starter {

// A parameter, a field or a variable.
struct Variable {
  std::string name;
  Tokens type = {};  // With its qualifiers, and without stars.
  int stars = 0;
  bool is_reference = false;
  std::vector<Tokens> extents = {};  // What each [] holds.
  Tokens value = {};                 // What it starts as.
};

struct Function {
  std::string name;
  std::string scope;  // "outer::inner::"
  Tokens head;        // All before the body.
  std::vector<Variable> template_parameters;
  std::vector<Variable> parameters;  // Each has a name, if need be "argument_2".
  Tokens body;
};

struct Outline {
  std::vector<Function> functions;  // Those with a body.
  std::map<std::string, std::vector<Variable>> structs;
  std::set<std::string> shared_memory_structs;  // They give out the dynamic shared memory.
  std::map<std::string, Variable> globals;
  Tokens marks;  // The preprocessor's that are outside all bodies.
};

[[nodiscard]] Outline OutlineOf(TokenSpan code);

// The variables of `const float *a = x, b[4]`. None if `statement` is no declaration.
[[nodiscard]] std::vector<Variable> DeclaredBy(TokenSpan statement);

// `type` without `const`, `__shared__` and their kin.
[[nodiscard]] Tokens Unqualified(TokenSpan type);

// The operands of the function's attribute `name`, such as `__launch_bounds__`.
[[nodiscard]] std::vector<TokenSpan> AttributeOf(const Function& function, std::string_view name);

}  // namespace tunefleet::starter
