#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/expr/operand.h"
#include "core/expr/operators.h"

namespace tunefleet::expr {

struct Function;

// A chain such as `a + b - c + ...` is one node with many children, so a tree is only as deep as
// its brackets and can be walked recursively.
struct Node {
  enum class Kind : std::uint8_t {
    kConstant,
    kName,
    kUnary,       // `unary` applied to the one child.
    kArithmetic,  // Folded from the left, each later child by its `joiner`.
    kComparison,  // Each later child is compared with the one before by its `joiner`.
    kAnd,
    kOr,
    kConditional,  // value, condition, value, condition, ..., otherwise
    kList,
    kTuple,
    kIndex,    // sequence, index
    kSlice,    // sequence, start, stop, step
    kOmitted,  // A bound that a slice leaves out.
    kCall,
    kComprehension,  // element, then clauses: kFor, or any other node as a condition.
    kGenerator,      // The same, but any() and all() stop it early.
    kFor,            // Binds `name` to each item of the one child.
  };

  Kind kind = Kind::kConstant;
  Operator joiner = Operator::kAdd;
  Operator unary = Operator::kAdd;
  std::uint32_t slot = 0;
  Operand constant = {};
  const Function* function = nullptr;
  std::string_view name = {};
  std::vector<Node> children = {};
};

// What the nodes of an expression and of its conjuncts point into.
struct Source {
  std::string text;
  std::string field;
  std::string noun;
  std::forward_list<std::string> strings;
};

// A tree whose names are slots of a frame.
struct Program {
  Program(std::shared_ptr<const Source> from, Node tree);

  std::shared_ptr<const Source> source;
  Node root;
  std::vector<std::string> names;  // The free ones.
  std::vector<std::uint32_t> name_slots;
  std::uint32_t frame_size = 0;
};

}  // namespace tunefleet::expr
