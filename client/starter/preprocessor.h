#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/starter/tokens.h"

// A preprocessor that keeps what a compiler's throws away: which macros a job can set, and where
// the code names them.
namespace tunefleet::starter {

struct Macro {
  std::optional<std::vector<std::string>> parameters = {};
  Tokens body = {};
  std::optional<std::int64_t> number = {};  // If that is all of its body. It is then not expanded.
  int line = 0;
  bool is_default = false;             // It gives way to a job's, being under #ifndef.
  bool is_under_kernel_tuner = false;  // That is `#ifndef kernel_tuner`.
};

struct Preprocessed {
  Tokens code;
  // What the compiler may see too: the branches that other values choose, the names that choose
  // them, and the numbers in pragmas.
  Tokens other_code;
  std::map<std::string, Macro> macros;
  // The names whose values an #if reads, with the numbers that it compares them with.
  std::map<std::string, std::set<std::int64_t>> tested;
  std::vector<Tokens> host_includes;  // The lines that include a header which NVRTC lacks.
  std::vector<std::string> missing_headers;
};

struct PreprocessorSetup {
  std::filesystem::path folder;  // The source's.
  std::vector<std::filesystem::path> include_dirs;
  std::string language;
  std::map<std::string, std::int64_t> given = {};  // What #if takes undefined names for.
};

// Throws Error if a header cannot be read, or the macros have no end.
[[nodiscard]] Preprocessed Preprocess(std::string_view text, const PreprocessorSetup& setup);

}  // namespace tunefleet::starter
