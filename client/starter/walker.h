#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/starter/behavior.h"

// The inside of BehaviorOf: statements in behavior.cc, expressions in walker_expressions.cc and
// walker_operators.cc.
namespace tunefleet::starter {

// What is known of an expression's value.
struct Estimate {
  [[nodiscard]] static Estimate Exactly(const Polynomial& value) { return {value, true}; }
  [[nodiscard]] bool is_pointer() const { return !buffer.empty() && !is_element; }

  std::optional<Polynomial> most = {};  // For a pointer or an element, its offset in the buffer.
  bool is_exact = false;                // Otherwise it is taken to be at least 0.
  std::string buffer = {};
  bool is_element = false;
  Polynomial lanes = 1;
  // Those of an array that are still to be indexed. The first may be unknown.
  std::vector<std::optional<Polynomial>> extents = {};
  bool is_shared_array = false;
  std::string variable = {};  // If it is one.
};

class Walker {
 public:
  Walker(const BehaviorSetup& setup, Behavior& behavior);

  void Walk(const Function& kernel);

 private:
  struct Cursor {
    [[nodiscard]] const Token& Peek(std::size_t ahead = 0) const { return At(tokens, at + ahead); }
    TokenSpan TakeBrackets();

    TokenSpan tokens;
    std::size_t at = 0;
  };

  struct Loop {
    std::optional<Polynomial> trips;
    std::string counter;
    std::size_t outer_scopes = 0;
    std::vector<std::string> advanced = {};  // The outer variables that were raised to their ends.
  };

  // `variable <= most`, as a condition says.
  struct Limit {
    std::string variable;
    std::optional<Polynomial> most;
  };

  // Counts a step and a level of nesting, so that no source takes long or overflows the stack.
  class Descent {
   public:
    explicit Descent(Walker& walker);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --walker_.depth_; }

   private:
    Walker& walker_;
  };

  void RunBlock(TokenSpan tokens);
  std::size_t RunStatement(TokenSpan tokens);  // Returns how many tokens it has.
  std::size_t RunIf(TokenSpan tokens);
  std::size_t RunLoop(TokenSpan condition, TokenSpan step, TokenSpan body);
  void RunSimple(TokenSpan statement);
  void Declare(const Variable& variable, std::optional<Estimate> value);
  void DeclareBuffer(const Variable& variable);
  std::vector<std::optional<Polynomial>> ExtentsOf(const Variable& variable);
  Polynomial LanesOf(TokenSpan type);
  Estimate* FindVariable(const std::string& name);
  std::vector<Limit> LimitsOf(TokenSpan condition);

  Estimate Evaluate(TokenSpan tokens);
  Estimate Assignment(Cursor& cursor);
  Estimate Binary(Cursor& cursor, int least_precedence);
  Estimate Unary(Cursor& cursor);
  Estimate Postfix(Cursor& cursor, Estimate value);
  Estimate Named(Cursor& cursor);
  Estimate Call(const std::string& name, std::vector<Estimate> arguments);
  Estimate CallOwn(const Function& function, const std::vector<Estimate>& arguments);
  Estimate Cast(TokenSpan type, Estimate value);
  Estimate LaunchValue(const std::string& what, std::size_t axis);

  Estimate Apply(const std::string& op, const Estimate& left, const Estimate& right);
  Estimate Divide(const Estimate& left, const Estimate& right);
  void Compare(const Estimate& lower, const Estimate& upper, bool may_be_equal);
  void Assign(const std::string& op, const Estimate& target, const Estimate& value);
  void Advance(const std::string& name, const Estimate& step);
  Estimate Index(const Estimate& array, const Estimate& index);
  void NoteSum(const Polynomial& sum);
  void NoteFit(const Polynomial& index, const Polynomial& extent);
  void NoteShaping(const std::optional<Polynomial>& value);
  [[nodiscard]] Estimate Number(const Estimate& value) const;
  [[nodiscard]] Estimate Larger(const Estimate& one, const Estimate& other) const;
  [[nodiscard]] Estimate Smaller(const Estimate& one, const Estimate& other) const;
  [[nodiscard]] double Typical(const Polynomial& value) const { return value.ValueAt(typical_); }

  const BehaviorSetup& setup_;
  Behavior& behavior_;
  Numbers typical_;
  std::vector<std::map<std::string, Estimate>> scopes_;
  std::vector<Loop> loops_;
  std::vector<std::string> calls_;
  std::optional<Estimate> returned_;
  std::map<std::string, Polynomial> shared_arrays_;  // Their bytes.
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace tunefleet::starter
