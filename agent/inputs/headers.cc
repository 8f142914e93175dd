#include "agent/inputs/headers.h"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostHeadersRemembered = 20'000;
constexpr std::size_t kMostHeadersOfFolder = 5000;
constexpr std::size_t kLargestHeaderBytes = std::size_t{64} << 20;

std::string_view AfterBlanks(std::string_view text, std::string_view blanks = " \t") {
  return text.substr(std::min(text.size(), text.find_first_not_of(blanks)));
}

// Of text that starts with "name", <name> or 'name'. Empty for any other.
std::string DelimitedName(std::string_view text) {
  if (text.empty() || (text[0] != '"' && text[0] != '<' && text[0] != '\'')) return {};
  const std::size_t end =
      text.find_first_of(text[0] == '<' ? ">\n" : std::string{text[0], '\n'}, 1);
  return end == std::string_view::npos || text[end] == '\n' ? ""
                                                            : std::string(text.substr(1, end - 1));
}

std::string Beside(const std::string& includer, const std::string& name) {
  return name.starts_with('/') ? name : includer.substr(0, includer.rfind('/') + 1) + name;
}

}  // namespace

struct HeaderScanner::Inclusions {
  struct Include {
    std::string name;
    bool quoted = false;  // It is looked for beside the includer first.
    bool tested = false;  // By __has_include, or otherwise unknown to the compiler's list.
  };

  void Add(std::string_view operand, bool tested) {
    if (std::string name = DelimitedName(operand); !name.empty()) {
      includes.push_back({std::move(name), operand[0] != '<', tested});
    } else if (!tested) {
      computes_a_name = true;
    }
  }

  void AddMacroValue(std::string_view value) {
    if (std::string name = DelimitedName(AfterBlanks(value)); !name.empty()) {
      macro_values.push_back(std::move(name));
    }
  }

  std::vector<Include> includes;
  bool computes_a_name = false;  // #include MACRO
  std::vector<std::string> macro_values;
  std::size_t text_hash = 0;
};

HeaderScanner::Inclusions HeaderScanner::Parse(const std::string& text) {
  Inclusions found;
  found.text_hash = std::hash<std::string>()(text);
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = AfterBlanks(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(rest.size() - 1, rest.find('\n')) + 1);
    if (!line.starts_with('#')) continue;
    line = AfterBlanks(line.substr(1));
    if (line.starts_with("include")) {
      found.Add(AfterBlanks(line.substr(line.starts_with("include_next") ? 12 : 7)), false);
    } else if (line.starts_with("define")) {
      line = AfterBlanks(line.substr(6));
      found.AddMacroValue(line.substr(std::min(line.size(), line.find_first_of(" \t"))));
    }
  }
  constexpr std::string_view kTest = "__has_include";
  for (std::size_t at = text.find(kTest); at != std::string::npos; at = text.find(kTest, at + 1)) {
    found.Add(AfterBlanks(std::string_view(text).substr(at + kTest.size()), "_next( \t"), true);
  }
  // The assembler reads these, and no compiler lists them. Their quotes are within a string.
  constexpr std::string_view kBinary = ".incbin \\\"";
  for (std::size_t at = 0; (at = text.find(kBinary, at)) != std::string::npos;) {
    at += kBinary.size();
    found.includes.push_back(
        {.name = text.substr(at, text.find_first_of("\\\n", at) - at), .tested = true});
  }
  return found;
}

std::shared_ptr<const HeaderScanner::Inclusions> HeaderScanner::Read(const FoundFile& file) {
  if (known_.size() > kMostHeadersRemembered) known_.clear();
  std::shared_ptr<const Inclusions>& known = known_[file.stamp];
  if (known) return known;
  try {
    // The files of /proc claim to be empty, and some never end.
    const bool is_empty = file.stamp.bytes == 0;
    known = std::make_shared<Inclusions>(
        Parse(is_empty ? "" : ReadFile(file.path, kLargestHeaderBytes)));
  } catch (const Error&) {
    known = std::make_shared<Inclusions>();
  }
  return known;
}

class HeaderScanner::Walk {
 public:
  Walk(HeaderScanner& scanner, const Source& source)
      : scanner_(scanner),
        source_(source),
        own_(source.own_folders, scanner.variables_),
        node_(source.NodeFolders(), scanner.variables_) {}

  Reach Run() {
    Inclusions start = Parse(source_.text);
    for (const std::string& definition : OperandsOf(source_.options, {"-D", "--define-macro"})) {
      const std::string value = definition.substr(definition.find('=') + 1);
      start.AddMacroValue(value.starts_with('<') || value.starts_with('"') ? value + '"' : "");
    }
    for (const std::string& name :
         OperandsOf(source_.options, {"-include", "-imacros", "--pre-include"})) {
      Want(name);
    }
    Take(start, "", /*is_own=*/true);
    while (!pending_.empty()) {
      const std::string name = std::move(pending_.back());
      pending_.pop_back();
      Visit(name);
    }
    if (!names_.empty()) reach_.searches[source_.NodeFolders()] = std::move(names_);
    return std::move(reach_);
  }

 private:
  void Want(const std::string& name) {
    if (wanted_.insert(name).second) pending_.push_back(name);
  }

  void Visit(const std::string& name) {
    std::vector<FoundFile> files;
    if (!name.starts_with('/')) files = own_.Find(name);
    const bool is_own = !files.empty();
    if (!is_own) {
      files = node_.Find(name);
      names_.insert(name);
    }
    for (const FoundFile& file : files) {
      if (!seen_.insert(file.stamp).second) continue;
      const std::shared_ptr<const Inclusions> inclusions = scanner_.Read(file);
      if (!is_own) reach_.text_hash = 31 * reach_.text_hash + inclusions->text_hash;
      Take(*inclusions, name, is_own || IsInNamedFolder(file.path));
    }
  }

  // A name that macros put together can be any. If the user wrote that, and not the makers of the
  // toolkit, then all that the job's folders hold counts.
  void Take(const Inclusions& inclusions, const std::string& includer, bool is_own) {
    for (const Inclusions::Include& include : inclusions.includes) {
      if (include.quoted) Want(Beside(includer, include.name));
      Want(include.name);
    }
    if (!is_own) return;
    std::ranges::copy(inclusions.macro_values, std::back_inserter(macro_values_));
    if (inclusions.computes_a_name && !std::exchange(computes_a_name_, true)) {
      for (const std::string& folder : source_.own_folders) WantAllIn(folder);
      for (const std::string& folder : source_.named_folders) WantAllIn(folder);
    }
    if (!computes_a_name_) return;
    for (const std::string& name : std::exchange(macro_values_, {})) Want(name);
  }

  void WantAllIn(const std::string& folder) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    std::size_t count = 0;
    for (fs::recursive_directory_iterator
             file(folder, fs::directory_options::skip_permission_denied, ignored),
         end;
         file != end && count < kMostHeadersOfFolder; file.increment(ignored), ++count) {
      if (file->is_regular_file(ignored)) Want(file->path().lexically_relative(folder));
    }
  }

  [[nodiscard]] bool IsInNamedFolder(const std::string& path) const {
    return std::ranges::any_of(source_.named_folders,
                               [&](const std::string& folder) { return path.starts_with(folder); });
  }

  HeaderScanner& scanner_;
  const Source& source_;
  FileFinder own_;
  FileFinder node_;
  std::set<std::string> wanted_;
  std::vector<std::string> pending_;
  std::set<FileStamp> seen_;
  std::vector<std::string> macro_values_;
  bool computes_a_name_ = false;
  std::set<std::string> names_;
  Reach reach_;
};

Folders HeaderScanner::Source::NodeFolders() const {
  Folders folders = named_folders;
  folders.insert(folders.end(), default_folders.begin(), default_folders.end());
  return folders;
}

HeaderScanner::Reach HeaderScanner::Follow(const Source& source) {
  return Walk(*this, source).Run();
}

FileSearches HeaderScanner::Complete(const Source& source, const std::vector<std::string>& paths,
                                     const std::string& folder) {
  const FileFinder finder(source.NodeFolders(), variables_);
  std::set<std::string> read;
  for (const std::string& path : OnlyAbsolute(paths)) {
    std::ranges::move(finder.NamesOf(path), std::inserter(read, read.end()));
  }
  std::set<std::string> names = read;
  const auto add_misses = [&](const Inclusions& inclusions, const std::string& includer) {
    for (const auto& [name, quoted, tested] : inclusions.includes) {
      if (tested) names.insert(name);
      if (quoted && (tested || read.contains(name))) names.insert(Beside(includer, name));
    }
  };
  add_misses(Parse(source.text), "");
  for (const std::string& path : paths) {
    const bool is_own = !path.starts_with('/');
    const std::string whole = is_own ? folder + '/' + path : path;
    if (const std::optional<FileStamp> stamp = StampOf(whole)) {
      add_misses(*Read({whole, *stamp}), is_own ? "" : finder.NamesOf(path).front());
    }
  }
  FileSearches searches;
  MergeSearches({{source.NodeFolders(), std::move(names)}}, searches);
  return searches;
}

Folders HeaderFoldersIn(const std::vector<std::string>& options) {
  return OnlyAbsolute(
      OperandsOf(options, {"-I", "-isystem", "-iquote", "-idirafter", "--include-path"}));
}

Folders HeaderVariables() { return {"$CPATH", "$C_INCLUDE_PATH", "$CPLUS_INCLUDE_PATH"}; }

Folders UsualHeaderFolders() {
  Folders folders = HeaderVariables();
  folders.insert(folders.end(), {"/usr/local/include", "/usr/include"});
  return folders;
}

}  // namespace tunefleet::agent
