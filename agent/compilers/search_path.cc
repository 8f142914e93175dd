#include "agent/compilers/search_path.h"

#include <algorithm>

#include "agent/inputs/tool_messages.h"

namespace tunefleet::agent {

std::vector<std::filesystem::path> HeaderSearchPath(const CompileRequest& request) {
  std::vector<std::filesystem::path> folders;
  const auto add = [&](const std::filesystem::path& given) {
    if (given.is_relative() && request.folder.empty()) return;
    const std::filesystem::path folder = "." / given;  // "." / "/a" is "/a".
    if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  };
  add(std::filesystem::path(request.file_name).parent_path());
  for (const std::string& folder : request.include_dirs) add(folder);
  return folders;
}

HeaderScanner::Source SourceToScan(const CompileRequest& request, Folders default_folders) {
  HeaderScanner::Source source{.text = request.source,
                               .options = request.options,
                               .named_folders = HeaderFoldersIn(request.options),
                               .default_folders = std::move(default_folders)};
  for (const std::filesystem::path& folder : HeaderSearchPath(request)) {
    (folder.is_absolute() ? source.named_folders : source.own_folders)
        .push_back(request.folder / folder);
  }
  for (const std::filesystem::path folder : OperandsOf(request.options, {"-I"})) {
    if (folder.is_relative()) source.own_folders.push_back(request.folder / folder);
  }
  return source;
}

void AddMissingHeaders(const HeaderScanner::Source& source, Compilation& built) {
  if (!built.ok) MergeSearches({{source.NodeFolders(), MissingHeaders(built.log)}}, built.searches);
}

}  // namespace tunefleet::agent
