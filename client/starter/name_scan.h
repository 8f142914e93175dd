#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/starter/outline.h"
#include "client/starter/preprocessor.h"
#include "client/starter/types.h"

namespace tunefleet::starter {

// The names that the source uses as numbers, and that neither it nor the toolchain defines, in
// order of appearance. Those that only an #if reads are among them.
[[nodiscard]] std::vector<std::string> UndefinedNames(const Preprocessed& source,
                                                      const Outline& outline,
                                                      const TypeTable& types);

// Every name in `kernel`, in the functions and constants that it uses, and in the directives that
// bear on them.
[[nodiscard]] std::set<std::string> NamesReachedFrom(const Function& kernel,
                                                     const Preprocessed& source,
                                                     const Outline& outline);

}  // namespace tunefleet::starter
