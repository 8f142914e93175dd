#include "agent/inputs/libraries.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMostDynamicEntries = 4096;
constexpr std::size_t kLongestDynamicString = 1 << 16;

// Item number `index` of the table at `offset` in an ELF file; all zero beyond its end.
template <typename Record>
Record ElfRecord(std::istream& file, std::uint64_t offset, std::uint64_t index = 0) {
  Record record{};
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset + index * sizeof(Record)));
  return file.read(reinterpret_cast<char*>(&record), sizeof(record)) ? record : Record{};
}

std::string ElfString(std::istream& file, std::uint64_t offset) {
  std::string text;
  for (char c = ElfRecord<char>(file, offset);
       file && c != '\0' && text.size() < kLongestDynamicString; file.get(c))
    text += c;
  return text;
}

struct DynamicSection {
  std::set<std::string> needed;
  Folders run_path;
};

// Any bytes may be given to it.
DynamicSection ReadDynamicSection(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = ElfRecord<Elf64_Ehdr>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    return {};
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  for (std::size_t i = 0; i < segments.size(); ++i)
    segments[i] = ElfRecord<Elf64_Phdr>(file, header.e_phoff, i);
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  std::vector<Elf64_Dyn> entries;
  std::uint64_t strings = 0;
  while (dynamic != segments.end() && entries.size() < kMostDynamicEntries) {
    const auto entry = ElfRecord<Elf64_Dyn>(file, dynamic->p_offset, entries.size());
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
      section.needed.insert(ElfString(file, strings + entry.d_un.d_val));
    } else if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) {
      section.run_path = SplitAtAny(ElfString(file, strings + entry.d_un.d_val), ":");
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
  std::istringstream file{std::string(image)};
  const auto header = ElfRecord<Elf64_Ehdr>(file, 0);
  std::optional<Elf64_Shdr> symbols;
  std::optional<Elf64_Shdr> versions;
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = ElfRecord<Elf64_Shdr>(file, header.e_shoff, i);
    if (section.sh_type == SHT_DYNSYM) symbols = section;
    if (section.sh_type == SHT_GNU_versym) versions = section;
  }
  if (!symbols || symbols->sh_size > image.size()) return std::nullopt;
  std::vector<Import> imports;
  const auto names = ElfRecord<Elf64_Shdr>(file, header.e_shoff, symbols->sh_link);
  for (std::uint64_t i = 1; i < symbols->sh_size / sizeof(Elf64_Sym); ++i) {
    const auto symbol = ElfRecord<Elf64_Sym>(file, symbols->sh_offset, i);
    if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
    const auto version = versions ? ElfRecord<Elf64_Versym>(file, versions->sh_offset, i) : 0;
    imports.push_back(
        {ElfString(file, names.sh_offset + symbol.st_name), version > VER_NDX_GLOBAL});
  }
  return imports;
}

}  // namespace tunefleet::agent
