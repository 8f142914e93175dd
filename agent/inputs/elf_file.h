#pragma once

#include <elf.h>

#include <cstdint>
#include <filesystem>
#include <istream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::agent {

// Reads a 64-bit ELF file, though any bytes may be given to it. What lies beyond their end is zero,
// or empty.
class ElfFile {
 public:
  struct Symbol {
    std::string name;
    Elf64_Sym entry;
  };

  [[nodiscard]] static ElfFile Open(const std::filesystem::path& path);
  [[nodiscard]] static ElfFile Of(std::string_view image);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }  // Zero for another file.

  // Item number `index` of the table at `offset`.
  template <typename Record>
  [[nodiscard]] Record RecordAt(std::uint64_t offset, std::uint64_t index = 0) const {
    Record record{};
    Seek(offset + index * sizeof record);
    return stream_->read(reinterpret_cast<char*>(&record), sizeof record) ? record : Record{};
  }
  [[nodiscard]] std::string BytesAt(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] std::string StringAt(std::uint64_t offset) const;

  [[nodiscard]] Elf64_Shdr Section(std::uint64_t index) const {
    return RecordAt<Elf64_Shdr>(header_.e_shoff, index);
  }
  [[nodiscard]] std::optional<Elf64_Shdr> SectionOfType(Elf64_Word type) const;

  // Of the table SHT_SYMTAB or SHT_DYNSYM, in its order. None if there is no such table.
  [[nodiscard]] std::vector<Symbol> Symbols(Elf64_Word table_type) const;

 private:
  explicit ElfFile(std::unique_ptr<std::istream> stream);
  void Seek(std::uint64_t offset) const;

  std::unique_ptr<std::istream> stream_;
  std::uint64_t size_;
  Elf64_Ehdr header_;
};

}  // namespace tunefleet::agent
