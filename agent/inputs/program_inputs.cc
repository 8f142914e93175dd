#include "agent/inputs/program_inputs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <tuple>

#include "agent/inputs/headers.h"
#include "agent/inputs/libraries.h"
#include "agent/inputs/program_words.h"
#include "agent/inputs/tool_messages.h"
#include "platform/system/remove_tree.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostProgramFiles = 20'000;
constexpr std::size_t kTextBytesRead = 1 << 20;
constexpr std::size_t kBytesThatShowText = 512;
constexpr std::uint64_t kTextBytesReadInAll = 64 << 20;
constexpr std::uint64_t kMostArchiveBytesOfFolder = 256 << 20;
constexpr std::size_t kLongestListedLine = 1 << 14;
constexpr char kListOfGcc[] = "headers-of-gcc";
constexpr char kListOfClang[] = "headers-of-clang";

constexpr auto kSourceExtensions = std::to_array<std::string_view>(
    {".c", ".cc", ".cl", ".cpp", ".cu", ".cuh", ".cxx", ".F", ".F90", ".f", ".f90", ".h", ".hh",
     ".hip", ".hpp", ".hxx", ".inc", ".inl", ".tcc"});
constexpr auto kOtherCodeExtensions =
    std::to_array<std::string_view>({".a", ".cmake", ".mk", ".mod", ".o", ".py", ".sh", ".so"});
constexpr auto kScriptExtensions =
    std::to_array<std::string_view>({"", ".bash", ".mk", ".pl", ".py", ".sh", ".zsh"});

bool IsNamedAsScript(const std::filesystem::path& path) {
  return std::ranges::count(kScriptExtensions, path.extension().native()) > 0;
}

bool IsSourceFile(const std::filesystem::path& path) {
  return std::ranges::count(kSourceExtensions, path.extension().native()) > 0;
}

bool IsCodeFile(const std::filesystem::path& path) {
  return IsSourceFile(path) ||
         std::ranges::count(kOtherCodeExtensions, path.extension().native()) > 0 ||
         path.filename().native().find(".so.") != std::string::npos ||
         access(path.c_str(), X_OK) == 0;
}

// Nothing for a binary file.
std::optional<std::string> ReadStartOfText(const std::string& path, std::uint64_t bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text(std::min<std::uint64_t>(bytes, kBytesThatShowText), '\0');
  file.read(text.data(), std::ssize(text));
  if (text.find('\0') != std::string::npos) return std::nullopt;
  const std::size_t start = text.size();
  text.resize(std::min<std::uint64_t>(bytes, kTextBytesRead));
  file.read(text.data() + start, static_cast<std::streamsize>(text.size() - start));
  return text;
}

// None if they are as large as a whole toolkit's, which take too long to read.
std::set<std::string> ArchivesIn(const std::filesystem::path& folder) {
  std::set<std::string> archives;
  std::uint64_t bytes = 0;
  std::error_code ignored;
  for (std::filesystem::directory_iterator file(folder, ignored), end; file != end;
       file.increment(ignored)) {
    const auto stamp = file->path().extension() == ".a" ? StampOf(file->path()) : std::nullopt;
    if (!stamp) continue;
    archives.insert(file->path());
    bytes += stamp->bytes;
  }
  if (bytes > kMostArchiveBytesOfFolder) archives.clear();
  return archives;
}

class ProgramInputs {
 public:
  ProgramInputs(const ProgramCommands& program, const NodeVariables& variables)
      : program_(program), variables_(variables), words_(program.environment, variables) {}

  FileSearches Find() {
    for (const std::vector<std::string>& command : program_.commands) TakeCommand(command);
    for (const auto& [name, value] : program_.environment) words_.Take(value);
    if (is_build()) {
      TakeFolder();
      TakeListedHeaders();
    }
    TakeNamedFiles();
    if (is_build()) {
      std::vector<std::string> options = words_.paths_and_options();
      std::erase_if(options, [&](const std::string& word) { return IsInOwnFolder(word); });
      MergeSearches(LinkerSearches(options, {}), searches_);
      TakeHeaders(options);
    }
    searches_ = WithJobsVariables(searches_);
    FollowLoaderSearches(searches_, variables_);
    FollowVariables();
    return std::move(searches_);
  }

 private:
  [[nodiscard]] bool is_build() const { return !program_.folder.empty(); }

  [[nodiscard]] bool IsInOwnFolder(const std::string& word) const {
    return is_build() && word.find(program_.folder.native()) != std::string::npos;
  }

  [[nodiscard]] bool IsOnNode(const std::string& word) const {
    return word.starts_with('/') && !IsInOwnFolder(word) && !word.starts_with("/proc/") &&
           !word.starts_with("/dev/fd/") && !word.starts_with("/dev/std");
  }

  [[nodiscard]] FileSearches WithJobsVariables(FileSearches searches) const {
    for (const auto& [name, value] : program_.environment) {
      searches = WithVariable(searches, name, value);
    }
    return searches;
  }

  [[nodiscard]] Folders FoldersIn(const std::string& variable) const {
    return WithJobsVariables({{Folders{'$' + variable}, {}}}).begin()->first;
  }

  // A command may also run a script of the node's.
  void TakeCommand(const std::vector<std::string>& command) {
    FileFinder programs(FoldersIn("PATH"), variables_);
    for (const std::string& argument : command) {
      for (const std::string& word : words_.TakeArgument(argument)) {
        if (word.find('/') != std::string::npos && !IsOnNode(word)) continue;
        const std::vector<FoundFile> found = programs.Find(word);
        if (found.empty() || !IsCodeFile(found.front().path)) continue;
        const auto text = ReadStartOfText(found.front().path, found.front().stamp.bytes);
        if (text && !IsSourceFile(word)) words_.TakeScript(*text);
      }
    }
  }

  void TakeFolder() {
    namespace fs = std::filesystem;
    std::error_code ignored;
    std::size_t count = 0;
    // Data come last, in case there is more than is read.
    std::set<std::tuple<bool, std::uint64_t, fs::path>> others;
    for (fs::recursive_directory_iterator
             file(program_.folder, fs::directory_options::skip_permission_denied, ignored),
         end;
         file != end && count < kMostProgramFiles; file.increment(ignored), ++count) {
      const fs::path& path = file->path();
      const std::optional<FileStamp> stamp = StampOf(path);
      if (file->is_symlink(ignored)) {
        words_.TakeWhole(fs::read_symlink(path, ignored));
      } else if (stamp && IsSourceFile(path)) {
        includes_.push_back("#include \"" + path.lexically_relative(program_.folder).string() +
                            "\"\n");
      } else if (stamp && path.filename() != kListOfGcc && path.filename() != kListOfClang) {
        others.emplace(!IsNamedAsScript(path), stamp->bytes, path);
      }
    }
    std::uint64_t left = kTextBytesReadInAll;
    for (const auto& [is_data, bytes, path] : others) {
      const auto text = ReadStartOfText(path, std::min(bytes, std::max(left, kBytesThatShowText)));
      if (!text) {
        MergeSearches(LoaderSearches(path, program_.folder), searches_);
        continue;
      }
      left -= std::min(left, text->size());
      if (is_data && !text->starts_with("#!")) {
        words_.Take(*text);
      } else {
        words_.TakeScript(*text);
      }
    }
  }

  // No linker can be made to list what it reads. But a package's archives lie beside its headers.
  void TakeListedHeaders() {
    std::set<std::string> headers;
    for (const char* list : {kListOfGcc, kListOfClang}) {
      if (!StampOf(program_.folder / list)) continue;
      std::ifstream file(program_.folder / list);
      for (std::string line(kLongestListedLine, '\0');
           file.getline(line.data(), std::ssize(line));) {
        const std::string_view text(line.data(), line.find('\0'));
        std::vector<std::string> paths;
        // GCC writes rules for make, and Clang a path on each line.
        list == kListOfGcc ? AddPrerequisites(text, paths) : paths.assign(1, std::string(text));
        for (std::string& path : paths) {
          if (IsOnNode(path) && !headers.contains(path) && StampOf(path)) {
            headers.insert(std::move(path));
          }
        }
      }
    }
    std::set<std::string> packages;
    for (const std::string& header : headers) {
      const std::size_t end = header.rfind("/include/");
      if (end != std::string::npos) packages.insert(header.substr(0, end));
    }
    MergeSearches({{Folders(), std::move(headers)}}, searches_);
    for (const std::string& package : packages) {
      std::error_code ignored;
      const std::string real = std::filesystem::canonical(package, ignored);
      if (real == "/usr" || real.starts_with("/usr/lib/llvm")) continue;
      for (const char* folder : {"/lib", "/lib64"}) {
        MergeSearches({{Folders(), ArchivesIn(package + folder)}}, searches_);
      }
    }
  }

  void TakeNamedFiles() {
    for (const std::string& word : words_.paths_and_options()) {
      if (!IsOnNode(word) || !StampOf(word) || !IsCodeFile(word)) continue;
      searches_[{}].insert(word);
      MergeSearches(LoaderSearches(word), searches_);
    }
    FileFinder programs(FoldersIn("PATH"), variables_);
    FileFinder packages(FoldersIn("PKG_CONFIG_PATH"), variables_);
    for (const std::string& name : words_.names()) {
      if (!packages.Find(name + ".pc").empty())
        searches_[{"$PKG_CONFIG_PATH"}].insert(name + ".pc");
      const std::vector<FoundFile> found = programs.Find(name);
      if (found.empty()) continue;
      searches_[{"$PATH"}].insert(name);
      MergeSearches(LoaderSearches(found.front().path), searches_);
    }
  }

  // What was found under $FOO_HOME also changes when that comes to name another folder.
  void FollowVariables() {
    FileSearches more;
    for (const std::string& name : words_.node_folder_variables()) {
      const FileFinder below({'$' + name}, variables_);
      for (const auto& [folders, names] : searches_) {
        FileFinder finder(folders, variables_);
        for (const std::string& sought : names) {
          for (const FoundFile& file : finder.Find(sought)) {
            const std::string rest = below.NamesOf(file.path).front();
            if (rest != file.path) more[{'$' + name}].insert(rest);
          }
        }
      }
    }
    MergeSearches(more, searches_);
  }

  void TakeHeaders(const std::vector<std::string>& options) {
    const Folders named = HeaderFoldersIn(options);
    const std::set<std::string> distinct(named.begin(), named.end());
    HeaderScanner::Source source{.options = options,
                                 .own_folders = {program_.folder},
                                 .named_folders = {distinct.begin(), distinct.end()}};
    source.default_folders = WithJobsVariables({{UsualHeaderFolders(), {}}}).begin()->first;
    for (const std::string& line : includes_) source.text += line;
    MergeSearches(HeaderScanner(variables_).Follow(source).searches, searches_);
  }

  const ProgramCommands& program_;
  const NodeVariables& variables_;
  ProgramWords words_;
  std::vector<std::string> includes_;  // A line for each of its own sources.
  FileSearches searches_;
};

}  // namespace

std::map<std::string, std::string> VariablesThatListHeaders(const std::filesystem::path& folder) {
  std::map<std::string, std::string> variables = {{"CC_PRINT_HEADERS", "1"},
                                                  {"CC_PRINT_HEADERS_FILE", folder / kListOfClang}};
  // GCC takes what follows a space for the name of a target.
  if (folder.native().find(' ') == std::string::npos) {
    variables.emplace("SUNPRO_DEPENDENCIES", folder / kListOfGcc);
    // ccache would hide that from GCC, and caches nothing while it is set.
    variables.emplace("CCACHE_DISABLE", "1");
  }
  return variables;
}

void KeepBuildLog(const std::filesystem::path& folder, std::size_t step, std::string_view log) {
  const std::filesystem::path path = folder / ("build-" + std::to_string(step) + ".log");
  if (RemoveTree(path)) std::ofstream(path, std::ios::binary) << log;
}

FileSearches FindProgramInputs(const ProgramCommands& program, const NodeVariables& variables) {
  return ProgramInputs(program, variables).Find();
}

}  // namespace tunefleet::agent
