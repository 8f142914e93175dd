#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tunefleet/v1/job.pb.h"

// Writes a first job file for a kernel (docs/tunectl.md).
namespace tunefleet::starter {

struct Request {
  std::filesystem::path source;
  std::filesystem::path job_file;  // Where it will be, since its paths start there.
  std::string entry = {};          // Default: the first kernel.
  std::string language = {};       // Default: by the contents and the extension.
  std::vector<std::filesystem::path> include_dirs = {};
  std::vector<std::string> options = {};  // For the compiler.
  std::string architecture = {};          // Default: this machine's, if that suits the code.

  // Compiles a job's baseline, as `tunectl check` does, and returns the errors, if any. Throws
  // Error if it cannot, as on a machine without the toolkit: the draft then rests on the text
  // alone.
  std::function<std::string(const v1::Job& job, const std::string& architecture)> compile;
};

struct FirstJob {
  std::string text;  // YAML, with GUESS in the comment on each guess and TODO on each gap.
  std::string language;
  std::string entry;
  std::vector<std::string> other_entries;
  std::vector<std::string> parameters;
  std::vector<std::string> notes;  // What to change in the source or the job, and why.
  bool is_complete = true;         // It has no TODO.
  bool passes_check = false;
  std::string architecture;  // That of the check, if it is not the default.
};

// Reads the source and its headers, and writes nothing. Throws Error, kInvalidArgument, if it
// cannot be read or has no such kernel.
[[nodiscard]] FirstJob DraftJob(const Request& request);

}  // namespace tunefleet::starter
