#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Writes a first job file for a kernel (docs/tutorial.md).
namespace tunefleet::starter {

struct Request {
  std::filesystem::path source;
  std::filesystem::path job_folder;  // Where the job file will be, which its paths start at.
  std::string entry = {};            // Default: the first kernel.
  std::string language = {};         // Default: by the contents and the extension.
  std::vector<std::filesystem::path> include_dirs = {};
};

struct FirstJob {
  std::string text;  // YAML, with GUESS in the comment on each guess.
  std::string language;
  std::string entry;
  std::vector<std::string> other_entries;
  std::vector<std::string> parameters;
  std::vector<std::string> notes;  // What to change in the source or the job, and why.
};

// Reads the source and its headers, and writes nothing. Throws Error, kInvalidArgument, if it
// cannot be read or has no such kernel.
[[nodiscard]] FirstJob DraftJob(const Request& request);

}  // namespace tunefleet::starter
