#include "agent/inputs/libraries.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "agent/inputs/elf_file.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostDynamicEntries = 4096;

struct DynamicSection {
  std::set<std::string> needed;
  Folders run_path;
};

// Any bytes may be given to it.
DynamicSection ReadDynamicSection(const std::string& path) {
  const ElfFile file = ElfFile::Open(path);
  const Elf64_Ehdr& header = file.header();
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  for (std::size_t i = 0; i < segments.size(); ++i)
    segments[i] = file.RecordAt<Elf64_Phdr>(header.e_phoff, i);
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  std::vector<Elf64_Dyn> entries;
  std::uint64_t strings = 0;
  while (dynamic != segments.end() && entries.size() < kMostDynamicEntries) {
    const auto entry = file.RecordAt<Elf64_Dyn>(dynamic->p_offset, entries.size());
    if (entry.d_tag == DT_NULL) break;
    entries.push_back(entry);
    if (entry.d_tag != DT_STRTAB) continue;
    for (const Elf64_Phdr& segment : segments) {
      const std::uint64_t within = entry.d_un.d_ptr - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && within < segment.p_filesz)
        strings = segment.p_offset + within;
    }
  }
  DynamicSection section;
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_NEEDED) {
      section.needed.insert(file.StringAt(strings + entry.d_un.d_val));
    } else if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
      section.run_path = SplitAtAny(file.StringAt(strings + entry.d_un.d_val), ":");
    }
  }
  return section;
}

// `inherited` is the search path that led to it. That may be more than the loader takes over, which
// does no harm.
FileSearches SearchesOfBinary(const std::string& path, const std::string& own_folder,
                              const Folders& inherited) {
  DynamicSection section = ReadDynamicSection(path);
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

std::optional<std::vector<Import>> ImportsOf(std::string_view image) {
  const ElfFile file = ElfFile::Of(image);
  const std::vector<ElfFile::Symbol> symbols = file.Symbols(SHT_DYNSYM);
  if (symbols.empty()) return std::nullopt;
  const std::optional<Elf64_Shdr> versions = file.SectionOfType(SHT_GNU_versym);
  std::vector<Import> imports;
  for (std::uint64_t i = 1; i < symbols.size(); ++i) {
    const auto& [name, entry] = symbols[i];
    if (entry.st_shndx != SHN_UNDEF || ELF64_ST_BIND(entry.st_info) == STB_WEAK) continue;
    const auto version = versions ? file.RecordAt<Elf64_Versym>(versions->sh_offset, i) : 0;
    imports.push_back({name, version > VER_NDX_GLOBAL});
  }
  return imports;
}

}  // namespace tunefleet::agent
