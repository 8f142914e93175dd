#pragma once

#include <string>
#include <string_view>

namespace tunefleet::starter {

// C that has the subroutines, arguments, loops and macros of a Fortran source, and reads and writes
// the same arrays. It is only for studying. Names that the source declares are in lower case.
[[nodiscard]] std::string SketchOfFortran(std::string_view text, bool is_fixed_form);

}  // namespace tunefleet::starter
