#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/expr/operand.h"
#include "core/expr/program.h"
#include "core/expr/workspace.h"

namespace tunefleet::expr {

// Walks a program's tree. Not thread-safe.
class Interpreter {
 public:
  explicit Interpreter(const Program& program) : root_(program.root), frame_(program.frame_size) {}

  // The slots of the program's names, to fill before Run.
  [[nodiscard]] std::span<Operand> frame() { return frame_; }

  // The result, valid until the next run. A failure is an operand without a value.
  [[nodiscard]] Operand Run();

  [[nodiscard]] std::int64_t steps() const { return workspace_.steps(); }

 private:
  struct Collection;

  Operand Walk(const Node& node);
  Operand WalkOther(const Node& node);
  Operand Checked(Operand operand);
  Operand Arithmetic(std::span<const Node> chain);
  Operand Comparison(std::span<const Node> chain);
  Operand FirstThatIs(bool truth, std::span<const Node> chain);
  Operand Conditional(std::span<const Node> chain);
  Operand Items(std::span<const Node> nodes, Operand::Kind kind);
  Operand Index(std::span<const Node> parts);
  Operand Slice(std::span<const Node> parts);
  Operand Call(const Node& call);
  Operand Comprehension(std::span<const Node> parts, std::optional<bool> stops_at);
  bool Collect(std::span<const Node> clauses, Collection& collection);

  const Node& root_;
  std::vector<Operand> frame_;
  Workspace workspace_;
  std::string failure_;
  int open_clauses_ = 0;

  // A division by zero is noted and taken as 0, and whatever follows from that is discarded. So
  // it costs neither an exception nor a check at every node.
  bool divided_by_zero_ = false;
};

}  // namespace tunefleet::expr
