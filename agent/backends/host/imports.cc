#include "agent/backends/host/imports.h"

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>

namespace tunefleet::agent {
namespace {

// Item number `index` of the table at `offset`; all zero if the image ends before it does.
template <typename Record>
Record ElfRecord(std::string_view image, std::uint64_t offset, std::uint64_t index = 0) {
  Record record{};
  const std::uint64_t at = offset + index * sizeof(Record);
  if (at < image.size() && sizeof(Record) <= image.size() - at) {
    std::memcpy(&record, &image[at], sizeof(Record));
  }
  return record;
}

// For a name without a version, the loader takes that of glibc's first release for the
// architecture. Of memcpy and exp, that is a slower function than programs get.
bool IsFoundByName(const std::string& name) {
  static void* const kLibraries = dlopen("libm.so.6", RTLD_LAZY | RTLD_NOLOAD);  // And libc.
  const void* const newest = kLibraries == nullptr ? nullptr : dlsym(kLibraries, name.c_str());
  return newest != nullptr &&
         std::ranges::all_of(std::array{"GLIBC_2.2.5", "GLIBC_2.17"}, [&](const char* first) {
           const void* const oldest = dlvsym(kLibraries, name.c_str(), first);
           return oldest == nullptr || oldest == newest;
         });
}

}  // namespace

bool NeedsNoDefaultLibraries(std::string_view image) {
  const auto header = ElfRecord<Elf64_Ehdr>(image, 0);
  std::optional<Elf64_Shdr> symbols;
  std::optional<Elf64_Shdr> versions;
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = ElfRecord<Elf64_Shdr>(image, header.e_shoff, i);
    if (section.sh_type == SHT_DYNSYM) symbols = section;
    if (section.sh_type == SHT_GNU_versym) versions = section;
  }
  if (!symbols || symbols->sh_size > image.size()) return false;
  const auto names = ElfRecord<Elf64_Shdr>(image, header.e_shoff, symbols->sh_link);
  for (std::uint64_t i = 1; i < symbols->sh_size / sizeof(Elf64_Sym); ++i) {
    const auto symbol = ElfRecord<Elf64_Sym>(image, symbols->sh_offset, i);
    if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
    const std::string_view rest =
        image.substr(std::min<std::uint64_t>(names.sh_offset + symbol.st_name, image.size()));
    const std::string name(rest.substr(0, rest.find('\0')));
    const bool linked =
        versions && ElfRecord<Elf64_Versym>(image, versions->sh_offset, i) > VER_NDX_GLOBAL;
    if (linked && (name.starts_with("GOMP_") || name.starts_with("omp_"))) continue;
    if (!IsFoundByName(name)) return false;
  }
  return true;
}

}  // namespace tunefleet::agent
