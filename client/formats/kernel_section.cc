#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "client/formats/code_sections.h"
#include "client/formats/source_files.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/language/language.h"

namespace tunefleet::formats {
namespace {

std::string ReadLanguage(const Field& field) {
  const std::string_view name = LanguageOfWord(field.AsText());
  if (name.empty()) {
    job_checks::RefuseUnknown("language", field.AsText(), LanguageNames(), field.path());
  }
  return std::string(name);
}

// Empty if nothing tells it. Headers tend to come first, so the last file is asked first.
std::string_view ImpliedLanguage(const KernelPaths& paths) {
  for (const WrittenPath& file : std::views::reverse(paths.files)) {
    if (const auto language = LanguageOfPath(file.text); !language.empty()) return language;
  }
  return paths.source ? LanguageOfSource(*paths.source) : "";
}

void AppendPaths(const std::optional<Field>& field, std::vector<WrittenPath>& paths) {
  if (!field) return;
  for (const Field& item : field->Items()) paths.push_back({.text = item.AsText(), .field = item});
}

// Headers anywhere else are the user's, so they must travel with the job and be hashed.
bool IsNodesOwnPath(const std::string& text, const JobFolder& folder) {
  if (folder.Match(text).empty()) return true;
  const std::filesystem::path place = folder.Locate(text + '/').folder;
  const bool is_beside_job = folder.path().has_relative_path() && IsWithin(place, folder.path());
  return text.starts_with('/') && !is_beside_job &&
         (IsWithin(place, "/usr") || IsWithin(place, "/opt"));
}

std::vector<WrittenPath> ReadOptionWords(const Field& field) {
  std::vector<WrittenPath> words;
  if (!field.is_scalar()) {
    AppendPaths(field, words);
    return words;
  }
  // `options: -O3 -ffast-math`
  const std::string text = field.AsText();
  for (std::size_t at = 0; (at = text.find_first_not_of(" \n", at)) != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_of(" \n", at), text.size());
    words.push_back({.text = text.substr(at, end - at), .field = field});
    job_checks::RequireAtMost(words.size(), kMaxListItems, "options", field.path());
    at = end;
  }
  return words;
}

struct OptionPath {
  std::string text;
  bool is_next_word = false;
};

// The path that words[i] gives to one of `flags`, as in `-Ix`, `-I x` or `--include-path=x`.
std::optional<OptionPath> PathOfOption(const std::vector<WrittenPath>& words, std::size_t i,
                                       std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) {
    if (!words[i].text.starts_with(flag)) continue;
    const bool is_next_word = words[i].text == flag && i + 1 < words.size();
    std::string text = is_next_word ? words[i + 1].text : words[i].text.substr(flag.size());
    text.erase(0, text.find_first_not_of(flag.starts_with("--") ? " =" : " "));
    if (!text.empty()) return OptionPath{.text = std::move(text), .is_next_word = is_next_word};
  }
  return std::nullopt;
}

// An -I for one of the user's folders becomes an item of `include_dirs`, and the file of an
// -include one of `headers`.
void ReadOptions(const Field& field, const JobFolder* folder, v1::Kernel& kernel,
                 KernelPaths& paths) {
  const std::vector<WrittenPath> words = ReadOptionWords(field);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto& [option, item] = words[i];
    job_checks::RequireLine(option, item.path());
    const auto dir = PathOfOption(words, i, {"-I", "-isystem", "-iquote", "--include-path"});
    if (folder != nullptr && dir && !IsNodesOwnPath(dir->text, *folder)) {
      paths.include_dirs.push_back({.text = dir->text, .field = item});
      i += dir->is_next_word ? 1 : 0;
      continue;
    }
    const auto header = PathOfOption(words, i, {"-include", "--pre-include"});
    if (folder != nullptr && header && !IsNodesOwnPath(header->text, *folder)) {
      paths.headers.push_back({.text = header->text, .field = item});
    }
    item.StandFor(job_checks::ItemField(field.path(), kernel.options().size()));
    kernel.add_options(option);
  }
}

// `files_from` is where `file` or `source` stands. If that is not `section`, then neither need any
// other key be.
v1::Kernel ReadKernelKeys(const Field& section, const Field& files_from,
                          const std::optional<Field>& include_dirs, const JobFolder* folder) {
  const auto find = [&](std::string_view key) {
    const std::optional<Field> own = section.Find(key);
    return own ? own : files_from.Find(key);
  };
  v1::Kernel kernel;
  KernelPaths paths;
  AppendPaths(files_from.Find("file"), paths.files);
  if (const auto field = files_from.Find("source")) paths.source = field->AsText();
  AppendPaths(include_dirs, paths.include_dirs);
  AppendPaths(find("headers"), paths.headers);
  if (const auto field = section.Find("entry")) kernel.set_entry(field->AsText());
  if (const auto field = find("options")) ReadOptions(*field, folder, kernel, paths);
  if (const auto field = find("compiler")) kernel.set_compiler(field->AsText());
  if (const auto field = find("libraries")) {
    for (const Field& item : field->Items()) {
      const std::string name = item.AsText();
      kernel.add_libraries(name.substr(name.starts_with("-l") ? 2 : 0));
    }
  }
  const std::optional<Field> language = find("language");
  kernel.set_language(language ? ReadLanguage(*language) : std::string(ImpliedLanguage(paths)));
  if (folder == nullptr) return kernel;

  if (paths.files.empty() != paths.source.has_value()) {
    section.Refuse("give either a `file` or a `source` with the text");
  }
  if (kernel.language().empty()) {
    section.Refuse(fmt::format("cannot tell its language; add `language:` with one of {}",
                               fmt::join(LanguageNames(), ", ")));
  }
  GatherKernelFiles(paths, section, *folder, kernel);
  return kernel;
}

}  // namespace

v1::Kernel ReadKernel(const Field& section, const JobFolder* folder) {
  section.RequireSection("kernel");
  return ReadKernelKeys(section, section, section.Find("include_dirs"), folder);
}

v1::Kernel ReadReferenceKernel(const Field& section, const Field& kernel_section,
                               const JobFolder* folder) {
  const bool has_own_files = section.Find("file") || section.Find("source");
  const std::optional<Field> include_dirs = section.Find("include_dirs");
  v1::Kernel reference =
      ReadKernelKeys(section, has_own_files ? section : kernel_section,
                     include_dirs ? include_dirs : kernel_section.Find("include_dirs"), folder);
  if (const auto entry = kernel_section.Find("entry");
      entry && has_own_files && reference.entry().empty()) {
    reference.set_entry(entry->AsText());
  }
  return reference;
}

}  // namespace tunefleet::formats
