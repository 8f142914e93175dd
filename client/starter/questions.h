#pragma once

#include <map>
#include <set>

#include "client/starter/polynomial.h"
#include "client/starter/tokens.h"
#include "core/job/element_type.h"
#include "core/language/language.h"

namespace tunefleet::starter {

struct Type {
  enum Kind : std::uint8_t { kUnknown, kClass, kPointer, kTensorMap, kNumbers };

  Kind kind = kUnknown;
  ElementType element = ElementType::kUint8;
  Polynomial bytes = 1;  // Of all elements, if it is a vector.
};

// What the compiler is asked about a kernel. A question is a constant expression, made the extent
// of an array in a statement that cannot compile: every compiler's error then spells out its value.
// So nothing has to run, and no code is generated. Each call notes its question if it is new.
class Questions {
 public:
  explicit Questions(const Language& language) : language_(language) {}

  [[nodiscard]] std::optional<Polynomial> ValueOf(const std::string& expression);
  // Without an answer, a type is known only if it is `spelled` as plainly as `unsigned int`.
  [[nodiscard]] Type TypeOf(const std::string& lvalue, TokenSpan spelled);

  // What goes after the source, and into a function that has the kernel's parameters. For Fortran,
  // only the statements, into the kernel itself.
  [[nodiscard]] std::string Prelude() const;
  [[nodiscard]] std::string Statements() const;

  // Takes the compiler's errors for those.
  void Read(std::string_view log);
  // The same for a compilation in which the parameter `name` was twice its `value`.
  void ReadDoubled(std::string_view log, const std::string& name, std::int64_t value);
  void Reopen();

  std::set<std::string> open;
  std::set<std::string> undefined;  // The names that the compiler has missed.

 private:
  using Answers = std::map<std::string, std::int64_t>;  // -1 where it gave none.

  [[nodiscard]] Answers AnswersIn(std::string_view log) const;
  [[nodiscard]] std::int64_t AnswerTo(const std::string& question);
  [[nodiscard]] Polynomial Scaled(const std::string& question, std::int64_t unit) const;

  const Language& language_;
  Answers answers_;
  Answers doubled_;
  Polynomial scale_;  // The doubled parameter over its value.
};

}  // namespace tunefleet::starter
