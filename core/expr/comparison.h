#pragma once

#include "core/expr/operand.h"
#include "core/expr/operators.h"
#include "core/expr/workspace.h"

namespace tunefleet::expr {

// Python's ==, !=, <, <=, >, >=, `in` and `not in`. Throws Error with only the cause.
[[nodiscard]] bool Compare(Operator op, Operand left, Operand right, Workspace& workspace);

}  // namespace tunefleet::expr
