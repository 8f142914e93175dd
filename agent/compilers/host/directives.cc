#include "agent/compilers/host/directives.h"

#include <cctype>
#include <set>

#include "agent/compilers/search_path.h"
#include "agent/inputs/lines.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

// In lower case and without white space, which all three languages allow in many places.
std::string Squeezed(std::string_view line) {
  std::string squeezed;
  for (const unsigned char c : line) {
    if (std::isspace(c) == 0) squeezed += static_cast<char>(std::tolower(c));
  }
  return squeezed;
}

bool UsesExtension(std::string_view squeezed, const std::string& sentinel,
                   const std::string& header, const std::string& module) {
  for (const char* start : {"#pragma", "!$", "c$", "*$"}) {
    if (squeezed.starts_with(start + sentinel)) return true;
  }
  if (squeezed.starts_with("#include")) {
    return Mentions(squeezed, "<" + header + ">") || Mentions(squeezed, '"' + header + '"') ||
           Mentions(squeezed, module + ".h");
  }
  // PRAGMA(omp ...) is the usual macro for a directive with parameters in it.
  return Mentions(squeezed, "pragma(\"" + sentinel) || Mentions(squeezed, "pragma(" + sentinel) ||
         ((squeezed.starts_with("use") || squeezed.starts_with("include")) &&
          Mentions(squeezed, module));
}

class DirectiveScan {
 public:
  explicit DirectiveScan(const CompileRequest& request) : root_(request.folder) {
    for (const auto& folder : HeaderSearchPath(request)) folders_.push_back(root_ / folder);
    Scan(request.source, {});
    while (!pending_.empty()) {
      const std::filesystem::path header = std::move(pending_.back());
      pending_.pop_back();
      Scan(ReadFile(header), header.parent_path());
    }
  }

  [[nodiscard]] Directives found() const { return found_; }

 private:
  void Scan(std::string_view text, const std::filesystem::path& own_folder) {
    for (const std::string_view line : SplitLines(text)) {
      const std::string squeezed = Squeezed(line);
      found_.openmp |= UsesExtension(squeezed, "omp", "omp.h", "omp_lib");
      found_.openacc |= UsesExtension(squeezed, "acc", "openacc.h", "openacc");
      if (!squeezed.starts_with("#include") && !squeezed.starts_with("include")) continue;
      std::string_view name = line.substr(line.find_first_of("\"<'") + 1);
      name = name.substr(0, name.find_first_of("\">'"));
      if (!own_folder.empty()) Follow(own_folder / name);
      for (const std::filesystem::path& folder : folders_) Follow(folder / name);
    }
  }

  void Follow(const std::filesystem::path& path) {
    std::error_code failed;
    const std::filesystem::path real = std::filesystem::canonical(path, failed);
    if (std::filesystem::is_regular_file(real, failed) && seen_.insert(real).second) {
      pending_.push_back(real);
    }
  }

  std::filesystem::path root_;
  std::vector<std::filesystem::path> folders_;
  std::set<std::filesystem::path> seen_;
  std::vector<std::filesystem::path> pending_;
  Directives found_;
};

}  // namespace

Directives FindDirectives(const CompileRequest& request) { return DirectiveScan(request).found(); }

}  // namespace tunefleet::agent
