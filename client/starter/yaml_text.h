#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Pieces of a job file's text.
namespace tunefleet::starter {

// A name, a word or an expression. Quoted only if it has to be, also for editors' YAML 1.1.
[[nodiscard]] std::string Yaml(const std::string& text);
[[nodiscard]] std::string YamlList(std::vector<std::string> items);

// Always in quotes.
[[nodiscard]] std::string YamlString(const std::string& text);

// `path` as `job_file` names it. Throws Error if it is not UTF-8.
[[nodiscard]] std::string PathInJob(const std::filesystem::path& path,
                                    const std::filesystem::path& job_file);

}  // namespace tunefleet::starter
