#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tunefleet::starter {

// C with the subroutines, arguments, loops and macros of a Fortran source, which reads and writes
// the same arrays. Names that the source declares are in lower case.
struct FortranSketch {
  std::string code;
  std::map<std::string, std::size_t> last_lines;  // Where each one's statements end, from 0.
};

[[nodiscard]] FortranSketch SketchOfFortran(const std::string& text, bool is_fixed_form);

}  // namespace tunefleet::starter
