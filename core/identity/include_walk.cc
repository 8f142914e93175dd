#include "core/identity/include_walk.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/identity/python_source.h"
#include "core/identity/source_text.h"
#include "core/language/language.h"

namespace tunefleet {
namespace {

constexpr std::int64_t kMaxHeaderLookups = 2'000'000;
constexpr std::int64_t kLookupsPerPattern = 100;

struct JoinedPath {
  std::string path;
  std::size_t least_depth = 0;
};

// Nothing if `name` leaves the tree.
std::optional<JoinedPath> JoinInTree(const std::string& folder, std::string_view name) {
  if (name.starts_with('/')) return std::nullopt;
  std::size_t depth = folder.empty() ? 0 : 1 + std::ranges::count(folder, '/');
  JoinedPath joined = {.path = folder, .least_depth = depth};
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(part.size() + 1, name.size()));
    if (part == "..") {
      if (depth == 0) return std::nullopt;
      joined.path = FolderOf(joined.path);
      joined.least_depth = std::min(joined.least_depth, --depth);
    } else if (!part.empty() && part != ".") {
      joined.path.append(depth++ == 0 ? "" : "/").append(part);
    }
  }
  return joined;
}

std::vector<std::string> NamesOfFilesIn(std::string_view text, std::string_view language) {
  if (LanguageNamed(language).is_python()) return ImportedPaths(text);
  const std::vector<std::string_view> names = IncludedNames(text, language);
  return {names.begin(), names.end()};
}

}  // namespace

std::string FolderOf(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(path.substr(0, slash == std::string_view::npos ? 0 : slash));
}

IncludeWalk::IncludeWalk(FileFinder& finder, std::string language,
                         std::vector<std::string> include_dirs,
                         const std::vector<std::string>& sources)
    : finder_(finder), language_(std::move(language)), search_path_(std::move(include_dirs)) {
  for (const std::string& source : sources) {
    const std::string folder = FolderOf(source);
    if (std::ranges::count(search_path_, folder) == 0) search_path_.push_back(folder);
  }
}

std::vector<IncludeWalk::Link> IncludeWalk::Add(const PathPattern& path) {
  std::vector<Link> links;
  if (path.is_plain()) {
    AddFile(path.prefix(), "", links);
    return links;
  }
  lookups_ += kLookupsPerPattern;
  std::map<std::string, std::string> by_variant;
  for (const std::string& match : finder_.Match(path)) by_variant[path.VariantOf(match)] = match;
  for (const auto& [variant, match] : by_variant) AddFile(match, variant, links);
  return links;
}

void IncludeWalk::AddExact(const std::string& path) {
  std::vector<Link> links;
  AddFile(path, "", links);
}

void IncludeWalk::Follow() {
  for (; followed_ < files_.size(); ++followed_) {
    const File file = files_[followed_];
    for (const std::string& name : NamesOfFilesIn(*file.text, language_)) {
      for (Link& link : AddHeader(name, file.path)) {
        link.name = name;
        files_[followed_].includes.push_back(std::move(link));
      }
      if (lookups_ > kMaxHeaderLookups) {
        throw BadInput("there are too many includes and include_dirs to look for every header",
                       "kernel");
      }
    }
  }
}

std::vector<IncludeWalk::Link> IncludeWalk::AddHeader(std::string_view name,
                                                      const std::string& including_path) {
  std::vector<Link> links;
  if (const auto beside = JoinInTree(FolderOf(including_path), name);
      beside && AddFile(beside->path, "", links)) {
    least_depth_ = std::min(least_depth_, beside->least_depth);
    return links;
  }
  for (const std::string& folder : search_path_) {
    const auto joined = JoinInTree(folder, name);
    if (!joined) continue;
    const PathPattern candidate(joined->path);
    const std::vector<Link> found = Add(candidate);
    if (found.empty()) continue;
    least_depth_ = std::min(least_depth_, joined->least_depth);
    std::ranges::copy(found, std::back_inserter(links));
    // Some values of a placeholder may name a folder that lacks the header.
    if (candidate.is_plain()) break;
  }
  return links;
}

bool IncludeWalk::AddFile(const std::string& path, std::string variant, std::vector<Link>& links) {
  ++lookups_;
  const std::string* text = finder_.Find(path);
  if (text == nullptr) return false;
  const auto [entry, is_new] = numbers_.emplace(path, files_.size());
  if (is_new) files_.push_back({.path = path, .text = text});
  links.push_back({.name = {}, .variant = std::move(variant), .file = entry->second});
  return true;
}

}  // namespace tunefleet
