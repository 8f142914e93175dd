#include "client/formats/source_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/formats/text_encoding.h"
#include "core/base/text.h"
#include "core/identity/include_walk.h"
#include "core/identity/source_text.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/language/language.h"
#include "platform/system/file.h"

namespace tunefleet::formats {
namespace {

namespace fs = std::filesystem;

// Reads files, and stops at the limits before it has read past them.
class SourceReader {
 public:
  explicit SourceReader(std::string field) : field_(std::move(field)) {}

  std::string Read(const fs::path& file) {
    job_checks::RequireAtMost(++count_, kMaxSourceFiles, "source files", field_);
    std::error_code error;
    const std::uintmax_t size = fs::file_size(file, error);
    if (!error && (bytes_ += size) > kMaxSourceBytes) {
      throw BadInput(fmt::format("with {} the sources are past the limit of {} MiB",
                                 job_checks::Quoted(file.string()), kMaxSourceBytes >> 20),
                     field_);
    }
    try {
      return ReadFile(file, kMaxSourceBytes);
    } catch (const Error& failure) {
      throw BadInput(CleanText(failure.what(), kMaxTextBytes), field_);
    }
  }

  // As a compiler wants it.
  std::string ReadText(const fs::path& file) {
    std::string text = Read(file);
    try {
      return DecodeSource(std::move(text));
    } catch (const Error& failure) {
      throw BadInput(job_checks::Quoted(file.string()) + ": " + failure.what(), field_);
    }
  }

 private:
  std::string field_;
  std::size_t count_ = 0;
  std::uintmax_t bytes_ = 0;
};

// The whole disk as a tree whose root is "/".
class DiskFiles : public FileFinder {
 public:
  explicit DiskFiles(std::string field) : reader_(std::move(field)) {}

  void Plant(const std::string& path, std::string_view text) { texts_[path] = NormalizeText(text); }

  const std::string* Find(const std::string& path) override {
    auto found = texts_.find(path);
    if (found == texts_.end()) {
      if (path.find('\0') != std::string::npos || !IsRegularFile('/' + path)) return nullptr;
      found = texts_.emplace(path, reader_.ReadText('/' + path)).first;
    }
    return &found->second;
  }

  std::vector<std::string> Match(const PathPattern& pattern) override {
    std::vector<std::string> paths;
    for (const fs::path& path : GlobPaths('/' + pattern.glob())) {
      if (std::string name = path.relative_path(); pattern.Matches(name)) paths.push_back(name);
    }
    return paths;
  }

 private:
  SourceReader reader_;
  std::map<std::string, std::string> texts_;
};

std::vector<fs::path> RequireMatches(const WrittenPath& path, const JobFolder& folder) {
  job_checks::RequireLine(path.text, path.field.path());
  if (path.text.empty()) path.field.RefuseAsNot("a path");
  std::vector<fs::path> matches = folder.Match(path.text);
  if (!matches.empty()) return matches;
  const bool is_pattern =
      path.text.find('*') != std::string::npos || !PlaceholderNames(path.text).empty();
  throw LineError(path.field.line(), is_pattern ? "no file matches " + job_checks::Quoted(path.text)
                                                : folder.DescribeMissing(path.text));
}

// Version control, and what was built here: stale there, and different after every build.
bool IsLeftBehind(const fs::path& folder) {
  const fs::path name = folder.filename();
  return name == ".git" || name == ".hg" || name == ".svn" || name == "__pycache__" ||
         IsRegularFile(folder / "CMakeCache.txt");
}

// The files that a path names, and all under the folders that it names.
class FileLister {
 public:
  FileLister(const WrittenPath& path, const JobFolder& folder) : path_(path), folder_(folder) {}

  std::vector<fs::path> Under(const fs::path& match) {
    if (!IsFolder(match) && !IsRegularFile(match)) {
      throw LineError(path_.field.line(), folder_.DescribeMissing(match.string()));
    }
    if (!IsFolder(match)) return {match};
    std::vector<fs::path> files;
    Descend(match, files);
    return files;
  }

 private:
  void Descend(const fs::path& folder, std::vector<fs::path>& files) {
    std::error_code error;
    const auto [visit, is_new] = ancestors_.insert(fs::canonical(folder, error));
    if (!is_new) return;  // A link to a folder above.
    for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
         entry.increment(error)) {
      job_checks::RequireAtMost(++entries_, kMaxSourceFiles, "files", path_.field.path());
      if (IsLeftBehind(entry->path()) || folder_.IsJobFile(entry->path())) continue;
      if (IsFolder(entry->path())) Descend(entry->path(), files);
      if (IsRegularFile(entry->path())) files.push_back(entry->path());
    }
    if (error) {
      path_.field.Refuse(
          fmt::format("cannot read {}: {}", job_checks::Quoted(folder.string()), error.message()));
    }
    ancestors_.erase(visit);
  }

  const WrittenPath& path_;
  const JobFolder& folder_;
  std::set<fs::path> ancestors_;
  std::size_t entries_ = 0;
};

// The deepest folder that holds all it was shown.
class CommonFolder {
 public:
  void Hold(const fs::path& folder) {
    if (path_.empty()) path_ = folder;
    while (!IsWithin(folder, path_)) path_ = path_.parent_path();
  }

  void RiseToDepth(std::size_t depth) {
    while (static_cast<std::size_t>(std::distance(path_.begin(), path_.end())) - 1 > depth) {
      path_ = path_.parent_path();
    }
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

std::string PathBelow(const fs::path& path, const fs::path& root) {
  return path == root ? "" : path.lexically_relative(root).string();
}

std::vector<std::string> PatternsBelow(const std::vector<JobFolder::Place>& places,
                                       const fs::path& root) {
  std::vector<std::string> patterns;
  patterns.reserve(places.size());
  for (const JobFolder::Place& place : places) {
    patterns.push_back(PathBelow(place.Pattern(), EscapePlaceholders(root.string())));
  }
  return patterns;
}

std::vector<JobFolder::Place> LocateSources(const KernelPaths& paths, const JobFolder& folder) {
  std::vector<JobFolder::Place> places;
  for (const WrittenPath& file : paths.files) {
    if (std::ranges::none_of(RequireMatches(file, folder), IsRegularFile)) {
      throw LineError(file.field.line(), folder.DescribeMissing(file.text));
    }
    if (file.text.find('*') != std::string::npos && !IsRegularFile(folder.LocateExact(file.text))) {
      file.field.Refuse("sources are joined in order, so list them one by one, without *");
    }
    places.push_back(folder.Locate(file.text));
  }
  return places;
}

std::vector<JobFolder::Place> LocateIncludeDirs(const KernelPaths& paths, const JobFolder& folder) {
  std::vector<JobFolder::Place> places;
  for (const WrittenPath& dir : paths.include_dirs) {
    if (std::ranges::none_of(RequireMatches(dir, folder), IsFolder) ||
        dir.text.find('*') != std::string::npos) {
      dir.field.RefuseAsNot("one folder");
    }
    // The slash has a link followed, so that `..` in an include means what it does to a compiler.
    places.push_back(folder.Locate(dir.text + '/'));
  }
  return places;
}

// An include by absolute path is left to the node, but editing that file must change the hash.
void AddAbsoluteIncludes(IncludeWalk& walk, const std::string& language) {
  for (std::size_t i = 0; i < walk.files().size(); ++i) {
    for (const std::string_view name : IncludedNames(*walk.files()[i].text, language)) {
      if (!name.starts_with('/')) continue;
      walk.AddExact(fs::path(name).lexically_normal().relative_path());
      walk.Follow();
    }
  }
}

std::string NameOfInlineSource(const std::string& language, const JobFolder& folder) {
  std::string name = "source" + std::string(LanguageNamed(language).extensions.front());
  // It may include a file of that name.
  while (IsRegularFile(folder.path() / name)) name.insert(0, "_");
  return name;
}

}  // namespace

void GatherKernelFiles(const KernelPaths& paths, const Field& section, const JobFolder& folder,
                       v1::Kernel& kernel) {
  DiskFiles disk(section.path());
  std::vector<JobFolder::Place> sources = LocateSources(paths, folder);
  if (paths.source) {
    sources.push_back({folder.path(), NameOfInlineSource(kernel.language(), folder)});
    disk.Plant((folder.path() / sources.back().rest).relative_path(), *paths.source);
  }
  const std::vector<JobFolder::Place> include_dirs = LocateIncludeDirs(paths, folder);

  IncludeWalk walk(disk, kernel.language(), PatternsBelow(include_dirs, "/"),
                   PatternsBelow(sources, "/"));
  for (const std::string& source : PatternsBelow(sources, "/")) (void)walk.Add(PathPattern(source));
  for (const WrittenPath& header : paths.headers) {
    FileLister lister(header, folder);
    for (const fs::path& match : RequireMatches(header, folder)) {
      for (const fs::path& file : lister.Under(match)) walk.AddExact(file.relative_path());
    }
  }
  walk.Follow();
  AddAbsoluteIncludes(walk, kernel.language());

  CommonFolder common;
  for (const JobFolder::Place& place : sources) common.Hold(place.folder);
  for (const JobFolder::Place& place : include_dirs) common.Hold(place.folder);
  for (const IncludeWalk::File& file : walk.files()) common.Hold('/' + FolderOf(file.path));
  common.RiseToDepth(walk.least_depth());
  // Compilers then name files as the job does.
  if (IsWithin(common.path(), folder.path())) common.Hold(folder.path());

  for (const std::string& path : PatternsBelow(sources, common.path())) kernel.add_sources(path);
  for (const std::string& path : PatternsBelow(include_dirs, common.path())) {
    kernel.add_include_dirs(path);
  }
  for (const IncludeWalk::File& file : walk.files()) {
    v1::SourceFile& added = *kernel.add_files();
    added.set_path(PathBelow('/' + file.path, common.path()));
    added.set_content(*file.text);
  }
}

void GatherCommandFiles(const std::vector<WrittenPath>& paths, const JobFolder& folder,
                        v1::Command& command) {
  std::map<std::string, fs::path> files;
  for (const WrittenPath& path : paths) {
    FileLister lister(path, folder);
    // Commands use the path as it is written, whatever links it passes through.
    const fs::path written = fs::path(path.text).lexically_normal();
    const JobFolder::Place place = folder.Locate(path.text);
    const bool stays_inside = written.is_relative() && !written.empty() &&
                              *written.begin() != ".." && *written.begin() != "~";
    for (const fs::path& match : RequireMatches(path, folder)) {
      fs::path name = match.filename();
      if (stays_inside) {
        name = fs::path(place.written_folder) / PathBelow(match, place.folder);
      } else if (IsWithin(match, folder.path())) {
        name = PathBelow(match, folder.path());
      }
      for (const fs::path& file : lister.Under(match)) {
        const fs::path joined = file == match ? name : name / PathBelow(file, match);
        const auto [entry, is_new] = files.emplace(joined.lexically_normal(), file);
        if (std::error_code error; !is_new && !fs::equivalent(entry->second, file, error)) {
          path.field.Refuse("two files would both be copied to " +
                            job_checks::Quoted(entry->first));
        }
      }
    }
    job_checks::RequireAtMost(files.size(), kMaxSourceFiles, "source files", "command.files");
  }
  SourceReader reader("command.files");
  for (const auto& [name, file] : files) {
    v1::SourceFile& added = *command.add_files();
    added.set_path(name);
    added.set_content(reader.Read(file));
    std::error_code error;
    added.set_executable((fs::status(file, error).permissions() & fs::perms::owner_exec) !=
                         fs::perms::none);
  }
}

}  // namespace tunefleet::formats
