#include "agent/inputs/libraries.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostDynamicEntries = 4096;
constexpr std::size_t kLongestDynamicString = 1 << 16;

struct DynamicSection {
  std::set<std::string> needed;
  Folders run_path;
};

// Any bytes may be given to it.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : file_(path, std::ios::binary) {
    const auto header = RecordAt<Elf64_Ehdr>(0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
      return;
    for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
      segments_.push_back(RecordAt<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr)));
    }
  }

  DynamicSection ReadDynamicSection() {
    const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    std::vector<Elf64_Dyn> entries;
    std::uint64_t strings = 0;
    while (dynamic != segments_.end() && entries.size() < kMostDynamicEntries) {
      const auto entry =
          RecordAt<Elf64_Dyn>(dynamic->p_offset + entries.size() * sizeof(Elf64_Dyn));
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag == DT_STRTAB) strings = OffsetOf(entry.d_un.d_ptr);
      entries.push_back(entry);
    }
    DynamicSection section;
    for (const Elf64_Dyn& entry : entries) {
      if (entry.d_tag == DT_NEEDED) {
        section.needed.insert(StringAt(strings + entry.d_un.d_val));
      } else if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
        section.run_path = SplitAtAny(StringAt(strings + entry.d_un.d_val), ":");
      }
    }
    return section;
  }

 private:
  void Seek(std::uint64_t offset) {
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset));
  }

  // All zero beyond the end.
  template <typename Record>
  Record RecordAt(std::uint64_t offset) {
    Record record{};
    Seek(offset);
    return file_.read(reinterpret_cast<char*>(&record), sizeof(record)) ? record : Record{};
  }

  std::string StringAt(std::uint64_t offset) {
    std::string text;
    Seek(offset);
    for (char c = 0; text.size() < kLongestDynamicString && file_.get(c) && c != '\0';) text += c;
    return text;
  }

  [[nodiscard]] std::uint64_t OffsetOf(std::uint64_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    return 0;
  }

  std::ifstream file_;
  std::vector<Elf64_Phdr> segments_;
};

// `inherited` is the search path that led to it. That may be more than the loader takes over, which
// does no harm.
FileSearches SearchesOfBinary(const std::string& path, const std::string& own_folder,
                              const Folders& inherited) {
  DynamicSection section = ElfFile(path).ReadDynamicSection();
  if (section.needed.empty()) return {};
  Folders folders;
  for (std::string& folder : section.run_path) {
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(origin)) folder.replace(0, origin.size(), path, 0, path.rfind('/'));
    }
    const bool is_own = !own_folder.empty() && folder.starts_with(own_folder);
    if (folder.starts_with('/') && !is_own && std::ranges::count(inherited, folder) == 0) {
      folders.push_back(folder);
    }
  }
  folders.insert(folders.end(), inherited.begin(), inherited.end());
  return {{folders, std::move(section.needed)}};
}

}  // namespace

FileSearches LinkerSearches(const std::vector<std::string>& words,
                            const std::vector<std::string>& read) {
  Folders folders = OnlyAbsolute(OperandsOf(words, {"-L", "-Wl,-L,", "-Wl,-L"}));
  folders.emplace_back("$LIBRARY_PATH");
  FileFinder given(folders, std::nullopt);
  std::set<std::string> names;
  std::set<std::string> own_folders;
  for (const std::filesystem::path path : read) {
    const auto is_it = [&](const FoundFile& file) { return file.stamp == StampOf(path); };
    if (std::ranges::none_of(given.Find(path.filename()), is_it)) {
      own_folders.insert(path.parent_path());
    }
    names.insert(path.filename());
  }
  for (const std::string& name : OperandsOf(words, {"-l", "-Wl,-l"})) {
    if (name.starts_with(':')) {
      names.insert(name.substr(1));
    } else {
      names.insert({"lib" + name + ".so", "lib" + name + ".a"});
    }
  }
  if (names.empty()) return {};
  folders.insert(folders.end(), own_folders.begin(), own_folders.end());
  folders.insert(folders.end(), {kLoaderFolders, "/usr/local/lib"});
  return {{folders, std::move(names)}};
}

FileSearches LoaderSearches(const std::string& path, const std::string& own_folder) {
  return SearchesOfBinary(path, own_folder, {"$LD_LIBRARY_PATH", kLoaderFolders});
}

bool IsLoaderSearch(const Folders& folders) {
  // The linker's go on after them.
  return !folders.empty() && folders.back() == kLoaderFolders;
}

void FollowLoaderSearches(FileSearches& searches, const NodeVariables& variables) {
  std::set<FileStamp> seen;
  for (FileSearches latest = searches; !latest.empty();) {
    FileSearches next;
    for (const auto& [folders, names] : latest) {
      if (!IsLoaderSearch(folders)) continue;
      FileFinder finder(folders, variables);
      for (const std::string& name : names) {
        for (const FoundFile& file : finder.Find(name)) {
          if (!seen.insert(file.stamp).second) continue;
          MergeSearches(SearchesOfBinary(file.path, {}, folders), next);
        }
      }
    }
    MergeSearches(next, searches);
    latest = std::move(next);
  }
}

}  // namespace tunefleet::agent
