#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::starter {

// A line of a job file.
struct JobLine {
  std::string text;
  std::string comment = {};
};

// `text` as YAML, also within brackets: quoted only if it has to be.
[[nodiscard]] std::string YamlText(std::string_view text);

// "[a, b]"
[[nodiscard]] std::string YamlList(const std::vector<std::string>& items);

// A comment stands at the end of its line if it fits there, and above it otherwise.
[[nodiscard]] std::string RenderJob(const std::vector<JobLine>& lines);

}  // namespace tunefleet::starter
