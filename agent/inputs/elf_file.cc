#include "agent/inputs/elf_file.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

namespace tunefleet::agent {
namespace {

constexpr std::size_t kLongestElfString = 1 << 16;

}  // namespace

ElfFile ElfFile::Open(const std::filesystem::path& path) {
  return ElfFile(std::make_unique<std::ifstream>(path, std::ios::binary));
}

ElfFile ElfFile::Of(std::string_view image) {
  return ElfFile(std::make_unique<std::istringstream>(std::string(image)));
}

ElfFile::ElfFile(std::unique_ptr<std::istream> stream)
    : stream_(std::move(stream)),
      size_(std::max<std::streamoff>(stream_->seekg(0, std::ios::end).tellg(), 0)),
      header_(RecordAt<Elf64_Ehdr>(0)) {
  if (std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 || header_.e_ident[EI_CLASS] != ELFCLASS64)
    header_ = {};
}

void ElfFile::Seek(std::uint64_t offset) const {
  stream_->clear();
  stream_->seekg(static_cast<std::streamoff>(offset));
}

std::string ElfFile::BytesAt(std::uint64_t offset, std::uint64_t size) const {
  if (size > size_) return {};
  std::string bytes(size, '\0');
  Seek(offset);
  return stream_->read(bytes.data(), std::ssize(bytes)) ? bytes : std::string();
}

std::string ElfFile::StringAt(std::uint64_t offset) const {
  std::string text;
  Seek(offset);
  for (char c = 0; stream_->get(c) && c != '\0' && text.size() < kLongestElfString;) text += c;
  return text;
}

std::optional<Elf64_Shdr> ElfFile::SectionOfType(Elf64_Word type) const {
  for (std::uint64_t index = 0; index < header_.e_shnum; ++index) {
    if (const Elf64_Shdr section = Section(index); section.sh_type == type) return section;
  }
  return std::nullopt;
}

std::vector<ElfFile::Symbol> ElfFile::Symbols(Elf64_Word table_type) const {
  const std::optional<Elf64_Shdr> table = SectionOfType(table_type);
  if (!table || table->sh_size > size_) return {};
  const Elf64_Shdr names = Section(table->sh_link);
  std::vector<Symbol> symbols;
  for (std::uint64_t index = 0; index < table->sh_size / sizeof(Elf64_Sym); ++index) {
    const auto entry = RecordAt<Elf64_Sym>(table->sh_offset, index);
    symbols.push_back({StringAt(names.sh_offset + entry.st_name), entry});
  }
  return symbols;
}

}  // namespace tunefleet::agent
