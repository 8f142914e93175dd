#include "client/formats/job_folder.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>

#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/identity/placeholders.h"
#include "core/job/checks.h"

namespace tunefleet::formats {
namespace {

namespace fs = std::filesystem;

fs::path RealFolder(const fs::path& folder) {
  std::error_code error;
  fs::path real = fs::weakly_canonical(folder, error);
  if (error) real = folder.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

fs::path WrittenFrom(const fs::path& folder, std::string_view written) {
  const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  if (written.starts_with("~/") && home != nullptr) return folder / home / written.substr(2);
  return folder / written;
}

JobFolder::Place PlaceFrom(const fs::path& folder, std::string_view written) {
  // The cut comes before the first part with a special character, or else before the last part.
  std::size_t cut = written.substr(0, written.find_first_of("{*")).rfind('/') + 1;
  if (written.substr(cut) == "." || written.substr(cut) == "..") cut = written.size();
  std::string rest = fs::path(written.substr(cut)).lexically_normal().string();
  if (rest.ends_with('/')) rest.pop_back();
  return {.folder = RealFolder(WrittenFrom(folder, written.substr(0, cut))),
          .rest = rest,
          .written_folder = std::string(written.substr(0, cut))};
}

std::vector<fs::path> MatchesAt(const JobFolder::Place& place) {
  if (place.rest.empty()) {
    return IsFolder(place.folder) ? std::vector{place.folder} : std::vector<fs::path>{};
  }
  std::string pattern = PathPattern(place.rest).glob();
  for (std::size_t star = 0; (star = pattern.find("\\*", star)) != std::string::npos;) {
    pattern.erase(star, 1);
  }
  return GlobPaths(EscapeForGlob((place.folder / "").string()) + pattern);
}

}  // namespace

JobFolder::JobFolder(const fs::path& job_file) : job_file_(job_file) {
  std::error_code error;
  const fs::path absolute = fs::absolute(job_file, error);
  const bool is_stream = fs::is_other(fs::status(job_file, error)) || job_file == "/dev/stdin";
  folders_.push_back(is_stream ? fs::current_path(error) : RealFolder(absolute.parent_path()));
  const fs::path target = fs::canonical(job_file, error).parent_path();
  if (!error && IsRegularFile(job_file) && target != path()) folders_.push_back(target);
}

bool JobFolder::IsJobFile(const fs::path& file) const {
  std::error_code error;
  return fs::equivalent(file, job_file_, error);
}

std::string JobFolder::Place::Pattern() const {
  const fs::path escaped = EscapePlaceholders(folder.string());
  return (rest.empty() ? escaped : escaped / rest).string();
}

JobFolder::Place JobFolder::Locate(std::string_view written) const {
  for (const fs::path& folder : folders_) {
    Place place = PlaceFrom(folder, written);
    if (!MatchesAt(place).empty()) return place;
  }
  return PlaceFrom(path(), written);
}

fs::path JobFolder::LocateExact(std::string_view written) const {
  std::error_code error;
  for (const fs::path& folder : folders_) {
    if (fs::path file = WrittenFrom(folder, written); fs::exists(file, error)) return file;
  }
  return WrittenFrom(path(), written);
}

std::vector<fs::path> JobFolder::Match(std::string_view written) const {
  return MatchesAt(Locate(written));
}

std::string JobFolder::DescribeMissing(std::string_view written) const {
  constexpr std::size_t kMostNamesCompared = 10'000;
  const fs::path file = LocateExact(written);
  const std::string quoted = job_checks::Quoted(written);
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (fs::is_directory(status)) return quoted + " is a folder, not a file";
  if (fs::exists(status)) return quoted + " is not a regular file";
  if (error != std::errc::no_such_file_or_directory) {
    return fmt::format("cannot read {}: {}", quoted, error.message());
  }
  if (fs::is_symlink(fs::symlink_status(file, error))) return quoted + " is a broken symbolic link";

  const std::string_view folder = written.substr(0, written.rfind('/') + 1);
  std::vector<std::string> names;
  for (fs::directory_iterator entry(file.parent_path(), error);
       entry != fs::directory_iterator() && names.size() < kMostNamesCompared;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
    if (!IsCleanText(names.back())) names.pop_back();
  }
  std::ranges::sort(names);
  std::string advice = DidYouMean(written.substr(folder.size()), names);
  if (written.find('\\') != std::string_view::npos) advice = "; write \"/\" between folders";
  if (advice.empty() && !written.starts_with('/')) advice = " (paths start at the job's folder)";
  return fmt::format("cannot find {}{}", quoted, advice);
}

std::string EscapePlaceholders(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const std::size_t length = text[0] == '{' ? WordLength(text.substr(1)) + 2 : 1;
    const std::string_view piece = text.substr(0, length);
    const bool is_placeholder = length > 2 && !PlaceholderNames(piece).empty();
    escaped += is_placeholder ? fmt::format("{{{}}}", piece) : std::string(1, text[0]);
    text.remove_prefix(is_placeholder ? length : 1);
  }
  return escaped;
}

std::vector<fs::path> GlobPaths(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  std::vector<fs::path> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is, without GLOB_TILDE.
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) return paths;
  for (const fs::path path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (path.filename() != "." && path.filename() != "..") paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

bool IsRegularFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool IsFolder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace tunefleet::formats
