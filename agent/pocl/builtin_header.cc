#include "agent/pocl/builtin_header.h"

#include <link.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <unordered_set>
#include <utility>

#include "agent/inputs/lines.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

bool IsInName(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The header has no string with the start of a comment in it.
std::string WithoutComments(std::string_view text) {
  std::string code;
  for (std::size_t at = 0; at < text.size();) {
    if (text.substr(at, 2) == "//") {
      at = text.find('\n', at);
    } else if (text.substr(at, 2) == "/*") {
      at = std::min(text.find("*/", at + 2), text.size()) + 2;
    } else {
      code += text[at++];
    }
  }
  return code;
}

// Of "int __ovld name(int, int);". Empty for anything else.
std::string DeclaredFunction(std::string_view statement) {
  if (!Mentions(statement, "__ovld") || !statement.ends_with(");") ||
      std::ranges::count(statement, ';') != 1 || std::ranges::count(statement, '(') != 1) {
    return {};
  }
  const std::string_view head = Trimmed(statement.substr(0, statement.find('(')));
  return {std::find_if_not(head.rbegin(), head.rend(), IsInName).base(), head.end()};
}

// The names that some texts can give to the compiler.
class Vocabulary {
 public:
  explicit Vocabulary(std::span<const std::string_view> texts) {
    for (const std::string_view text : texts) {
      pastes_ = pastes_ || Mentions(text, "##");
      for (const auto* end = text.begin(); end != text.end();) {
        const auto* const start = std::find_if(end, text.end(), IsInName);
        end = std::find_if_not(start, text.end(), IsInName);
        words_.emplace(start, end);
      }
    }
  }

  // Macros can paste words together, as in vload##WIDTH.
  [[nodiscard]] bool CanSpell(std::string_view name) const {
    if (words_.contains(name)) return true;
    for (std::size_t length = 1; pastes_ && length < name.size(); ++length) {
      if (words_.contains(name.substr(0, length)) && CanSpell(name.substr(length))) return true;
    }
    return false;
  }

 private:
  std::unordered_set<std::string_view> words_;
  bool pastes_ = false;
};

std::filesystem::path PoclLibraryFolder() {
  std::filesystem::path library;
  const auto look = [](dl_phdr_info* loaded, std::size_t /*size*/, void* found) {
    if (!Mentions(loaded->dlpi_name, "/libpocl.so")) return 0;
    *static_cast<std::filesystem::path*>(found) = loaded->dlpi_name;
    return 1;
  };
  dl_iterate_phdr(look, &library);
  return library.parent_path();
}

}  // namespace

// Other versions include other headers after this one, whose overloads an excerpt would lack.
std::optional<BuiltinHeader> BuiltinHeader::Of(const Device& device) {
  // For benchmarks: other drivers get no excerpt, so what it saves says nothing about them.
  if (GetEnv("TUNEFLEET_POCL_ALL_BUILTINS").value_or("0") != "0") return std::nullopt;
  const std::filesystem::path libraries = PoclLibraryFolder();
  if (!device.toolkit.starts_with("pocl 3.1") || libraries.empty()) return std::nullopt;
  for (const char* prefix : {"..", "../.."}) {
    const std::filesystem::path path = libraries / prefix / "share/pocl/include/opencl-c.h";
    std::error_code missing;
    if (std::filesystem::is_regular_file(path, missing)) return BuiltinHeader(ReadFile(path));
  }
  return std::nullopt;
}

BuiltinHeader::BuiltinHeader(std::string_view text) {
  const std::string code = WithoutComments(text);
  std::string open;    // The lines of a piece that has not ended.
  bool split = false;  // A directive lies within the statement, so its parts have to stay.
  for (const std::string_view whole_line : SplitLines(code)) {
    const std::string_view line = Trimmed(whole_line);
    // PoCL has included that one already, and it is not on the search path.
    if (line.empty() || line == "#include \"opencl-c-base.h\"") continue;
    if (line.starts_with('#') && !open.empty()) {
      pieces_.push_back({std::exchange(open, {})});
      split = true;
    }
    open.append(open.empty() ? "" : "\n").append(line);
    if (open.starts_with('#')) {
      if (!open.ends_with('\\')) pieces_.push_back({std::exchange(open, {})});
    } else if (open.ends_with(';')) {
      std::string function = std::exchange(split, false) ? "" : DeclaredFunction(open);
      pieces_.push_back({std::exchange(open, {}), std::move(function)});
    }
  }
  if (!open.empty()) pieces_.push_back({open});
}

std::string BuiltinHeader::ExcerptFor(std::span<const std::string_view> texts) const {
  const Vocabulary vocabulary(texts);
  std::string excerpt = "#undef _OPENCL_H_\n";
  std::vector<std::size_t> conditionals;  // Where each one that is open starts in the excerpt.
  std::size_t content_end = 0;            // Of the last piece that is no part of a conditional.
  for (const Piece& piece : pieces_) {
    if (!piece.function.empty() && !vocabulary.CanSpell(piece.function)) continue;
    const std::size_t start = excerpt.size();
    excerpt.append(piece.text).append("\n");
    const std::string_view directive =
        piece.text.starts_with('#') ? Trimmed(std::string_view(piece.text).substr(1)) : "";
    if (directive.starts_with("if")) {
      conditionals.push_back(start);
    } else if (directive.starts_with("endif") && !conditionals.empty()) {
      if (content_end <= conditionals.back()) excerpt.resize(conditionals.back());
      conditionals.pop_back();
    } else if (!directive.starts_with("el")) {
      content_end = excerpt.size();
    }
  }
  return excerpt + "#line 1\n";
}

}  // namespace tunefleet::agent
