#pragma once

#include <string>
#include <string_view>
#include <vector>

// Every fixed key of a job file. docs/job-file.md explains them.
namespace tunefleet::formats {

struct Section {
  std::string_view name;   // "argument"
  std::string_view place;  // For messages: "in an item of `arguments`".
  std::vector<std::string> keys;
};

[[nodiscard]] const std::vector<Section>& JobSections();

// `name` is one of theirs.
[[nodiscard]] const Section& SectionNamed(std::string_view name);

// The message for a key that `section` does not have, with the best advice there is.
[[nodiscard]] std::string DescribeUnknownKey(const Section& section, std::string_view key);

}  // namespace tunefleet::formats
