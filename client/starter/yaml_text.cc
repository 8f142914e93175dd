#include "client/starter/yaml_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/formats/job_folder.h"
#include "client/formats/scalars.h"
#include "client/starter/tokens.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace tunefleet::starter {

std::string Yaml(const std::string& text) {
  const bool is_plain =
      !text.empty() &&
      (IsName(text) || std::isdigit(text[0]) != 0 || text[0] == '.' || text[0] == '(') &&
      std::ranges::none_of(text, [](unsigned char c) { return c < ' '; }) &&
      text.find_first_of(",[]{}:#'\"\\\x7f") == std::string::npos && text.back() != ' ' &&
      !IsAnyOf(formats::LowerCase(text), "true false yes no on off null");
  return is_plain ? text : YamlString(text);
}

std::string YamlList(std::vector<std::string> items) {
  std::ranges::transform(items, items.begin(), Yaml);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string YamlString(const std::string& text) {
  return nlohmann::json(CleanText(text, SIZE_MAX)).dump();
}

// A link to the kernel stays a link, but `..` has to mean what it does to the system.
std::string PathInJob(const std::filesystem::path& path, const std::filesystem::path& job_file) {
  using std::filesystem::absolute;
  using std::filesystem::weakly_canonical;
  const auto real = weakly_canonical(absolute(path).parent_path()) / path.filename();
  const auto folder = weakly_canonical(absolute(job_file).parent_path());
  const std::string text = real.lexically_normal().lexically_relative(folder).string();
  if (!IsCleanText(text)) throw BadInput("a job file cannot name a path that is not UTF-8");
  return formats::EscapePlaceholders(text);
}

}  // namespace tunefleet::starter
