#include "agent/inputs/program_inputs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "agent/inputs/headers.h"
#include "agent/inputs/libraries.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostProgramFiles = 20'000;
constexpr std::size_t kTextBytesRead = 1 << 20;
constexpr std::size_t kBytesThatShowText = 512;
constexpr std::string_view kWordSeparators = " \t\r\n\"'`;,=:()<>|&\\";

constexpr auto kSourceExtensions = std::to_array<std::string_view>(
    {".c", ".cc", ".cl", ".cpp", ".cu", ".cuh", ".cxx", ".F", ".F90", ".f", ".f90", ".h", ".hh",
     ".hip", ".hpp", ".hxx", ".inc", ".inl", ".tcc"});
constexpr auto kOtherCodeExtensions =
    std::to_array<std::string_view>({".a", ".cmake", ".mk", ".mod", ".o", ".py", ".sh", ".so"});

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

class ProgramInputs {
 public:
  ProgramInputs(const ProgramCommands& program, const NodeVariables& variables)
      : program_(program), variables_(variables) {}

  FileSearches Find() {
    for (const std::vector<std::string>& command : program_.commands) TakeCommand(command);
    for (const auto& [name, value] : program_.environment) TakeText(value);
    if (is_build()) TakeFolder();

    for (const std::string& word : std::set(words_.begin(), words_.end())) {
      if (!IsOnNode(word) || !StampOf(word) || !IsCodeFile(word)) continue;
      searches_[{}].insert(word);
    }
    if (is_build()) {
      std::erase_if(words_, [&](const std::string& word) { return IsInOwnFolder(word); });
      MergeSearches(LinkerSearches(words_, {}), searches_);
      TakeHeaders();
    }
    searches_ = WithJobsVariables(searches_);
    FollowLoaderSearches(searches_, variables_);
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

  void TakeText(std::string_view text) {
    std::ranges::move(SplitAtAny(text, kWordSeparators), std::back_inserter(words_));
  }

  // An argument may be a path with a space in it, or a whole script.
  void TakeCommand(const std::vector<std::string>& command) {
    const std::size_t first = words_.size();
    for (const std::string& argument : command) {
      if (SplitAtAny(argument, kWordSeparators).size() > 1) words_.push_back(argument);
      TakeText(argument);
    }
    FileFinder programs({"$PATH"}, variables_);
    for (std::size_t i = first; i < words_.size(); ++i) {
      const std::string& word = words_[i];
      const bool is_name = word.find('/') == std::string::npos;
      if (!is_name && !IsOnNode(word)) continue;
      const std::vector<FoundFile> found = programs.Find(word);
      if (found.empty()) continue;
      if (is_name) searches_[{"$PATH"}].insert(word);
      if (!is_build()) MergeSearches(LoaderSearches(found.front().path), searches_);
    }
  }

  void TakeFolder() {
    namespace fs = std::filesystem;
    std::error_code ignored;
    std::size_t count = 0;
    for (fs::recursive_directory_iterator
             file(program_.folder, fs::directory_options::skip_permission_denied, ignored),
         end;
         file != end && count < kMostProgramFiles; file.increment(ignored), ++count) {
      const fs::path& path = file->path();
      const std::optional<FileStamp> stamp = StampOf(path);
      if (file->is_symlink(ignored)) {
        words_.push_back(fs::read_symlink(path, ignored));
      } else if (stamp && IsSourceFile(path)) {
        includes_.push_back("#include \"" + path.lexically_relative(program_.folder).string() +
                            "\"\n");
      } else if (const auto text = stamp ? ReadStartOfText(path, stamp->bytes) : "") {
        TakeText(*text);
      } else {
        MergeSearches(LoaderSearches(path, program_.folder), searches_);
      }
    }
  }

  void TakeHeaders() {
    const Folders named = HeaderFoldersIn(words_);
    const std::set<std::string> distinct(named.begin(), named.end());
    HeaderScanner::Source source{.options = words_,
                                 .own_folders = {program_.folder},
                                 .named_folders = {distinct.begin(), distinct.end()}};
    source.default_folders = WithJobsVariables({{UsualHeaderFolders(), {}}}).begin()->first;
    for (const std::string& line : includes_) source.text += line;
    MergeSearches(HeaderScanner(variables_).Follow(source).searches, searches_);
  }

  const ProgramCommands& program_;
  const NodeVariables& variables_;
  std::vector<std::string> words_;
  std::vector<std::string> includes_;  // A line for each of its own sources.
  FileSearches searches_;
};

}  // namespace

FileSearches FindProgramInputs(const ProgramCommands& program, const NodeVariables& variables) {
  return ProgramInputs(program, variables).Find();
}

}  // namespace tunefleet::agent
