#pragma once

#include "tests/doubles/ptx/module.h"

namespace tunefleet::doubles {

// Sets `execute` and `variant`. An instruction that is not known here fails when it is reached.
void Bind(Instruction& instruction);

// The same for those that only compute. False for any other.
[[nodiscard]] bool BindArithmetic(Instruction& instruction);

// True for one that is bound to failing.
[[nodiscard]] bool IsUnsupported(const Instruction& instruction);

}  // namespace tunefleet::doubles
