#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// `text` without a leading UTF-8 BOM, and with LF for each CRLF and lone CR.
[[nodiscard]] std::string NormalizeText(std::string_view text);

// The names that normalised `text` includes, in order: those of `#include "name"` and
// `#include <name>` at the start of a line, and in Fortran of `include 'name'`. Conditionals and
// comments that span lines are not understood. The names point into `text`.
[[nodiscard]] std::vector<std::string_view> IncludedNames(std::string_view text,
                                                          std::string_view language);

// By the extension of a kernel's first source.
[[nodiscard]] bool IsFixedFormFortran(std::string_view path);

}  // namespace tunefleet
