#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/lookup/best_index.h"

// Bests as a JSON file (docs/library.md), with all that a lookup needs.
namespace tunefleet {

// One line for each best and for each kernel's rules, so that a file under version control changes
// as little as they do. One of a folder's files also tells how its jobs lie among the others'.
[[nodiscard]] std::string BestsToJson(const BestSet& set, bool is_one_of_many = false);

// Unknown keys are skipped, except in a `usage` and in `rules`: a best whose rules are not all
// understood is left out. Throws Error, naming the place, if `text` is not such a file.
[[nodiscard]] BestSet BestsFromJson(std::string_view text);

// In a folder of such files, "k1-HEX.json" holds the bests of the kernel "k1:HEX". Each gives
// nothing for text of another form.
[[nodiscard]] std::optional<std::string> BestsFileName(std::string_view kernel_hash);
[[nodiscard]] std::optional<std::string> KernelOfBestsFile(std::string_view file_name);

}  // namespace tunefleet
