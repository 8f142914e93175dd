#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "client/starter/tokens.h"

// A preprocessor that keeps what a compiler's throws away: the names of the numbers that a job can
// set, and the code that other values of them choose.
namespace tunefleet::starter {

struct Macro {
  std::optional<Tokens> parameters = {};
  Tokens body = {};
  std::optional<std::int64_t> number = {};  // If that is all of its body. It is then not expanded.
  bool is_default = false;                  // It gives way to a job's, being under #ifndef.
  bool is_under_kernel_tuner = false;       // That is `#ifndef kernel_tuner`.
};

struct Preprocessed {
  Tokens code;  // With "@NAME" wherever an #if or a #pragma reads a name.
  std::map<std::string, Macro> macros;
  // The names that a job can set and an #if reads, with the numbers that it compares them with.
  std::map<std::string, std::set<std::int64_t>> tested;
};

// `folders` hold headers: first the source's own. Throws Error if the macros have no end.
[[nodiscard]] Preprocessed Preprocess(std::string_view text,
                                      const std::vector<std::filesystem::path>& folders);

}  // namespace tunefleet::starter
