#include <fmt/core.h>

#include "client/formats/job_file.h"

namespace tunefleet::client {

Error JobFile::Locate(const Error& error) const {
  // A field that the file leaves out, or writes in a short form, is on the line of its parent.
  std::string_view field = error.field();
  while (!field.empty() && !lines.contains(field)) {
    const std::size_t cut = field.find_last_of(".[");
    field = field.substr(0, cut == std::string_view::npos ? 0 : cut);
  }
  const std::string line = field.empty() ? "" : fmt::format(":{}", lines.find(field)->second);
  return {error.code(), fmt::format("{}{}: {}", path.string(), line, error.what())};
}

}  // namespace tunefleet::client
