#include "tests/doubles/cuda/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tests/doubles/ptx/memory.h"

namespace tunefleet::doubles {
namespace {

template <typename Record>
Record RecordAt(const char* place) {
  Record record;
  std::memcpy(&record, place, sizeof(record));
  return record;
}

// The head of an entry in the section .nv.info.
struct Attribute {
  static constexpr std::uint8_t kWithPayload = 0x04;
  static constexpr std::uint8_t kRegisterCount = 0x2f;  // A symbol's index, and the count.

  std::uint8_t format;
  std::uint8_t kind;
  std::uint16_t payload_bytes;
};

}  // namespace

Cubin::Cubin(const void* image) {
  const auto* const file = static_cast<const char*>(image);
  if (std::strncmp(file, "//", 2) == 0) {  // PTX as NVRTC writes it, which a driver also loads.
    ptx = file;
    return;
  }
  if (std::strncmp(file, ELFMAG, SELFMAG) != 0 || RecordAt<Elf64_Ehdr>(file).e_machine != EM_CUDA) {
    throw Rejection{CUDA_ERROR_INVALID_IMAGE};
  }
  const auto header = RecordAt<Elf64_Ehdr>(file);
  const auto section_at = [&](std::size_t index) {
    return RecordAt<Elf64_Shdr>(file + header.e_shoff + index * header.e_shentsize);
  };
  std::map<std::string_view, std::string_view> sections;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr section = section_at(i);
    if (section.sh_type == SHT_NOBITS) continue;
    sections[file + section_at(header.e_shstrndx).sh_offset + section.sh_name] = {
        file + section.sh_offset, section.sh_size};
  }

  for (const auto& [name, bytes] : sections) {
    if (name.starts_with(".text.")) code_digest ^= std::hash<std::string_view>()(bytes);
  }

  ptx = sections[".nv_debug_ptx_txt"];
  std::ranges::replace(ptx, '\0', '\n');
  if (ptx.empty()) throw Rejection{CUDA_ERROR_NOT_SUPPORTED, "needs TUNEFLEET_CUDA_LINEINFO=1"};

  for (std::string_view rest = sections[".nv.info"]; rest.size() >= sizeof(Attribute);) {
    const auto attribute = RecordAt<Attribute>(rest.data());
    rest.remove_prefix(sizeof(Attribute));
    if (attribute.format != Attribute::kWithPayload) continue;
    if (attribute.kind == Attribute::kRegisterCount) {
      const auto symbol = RecordAt<Elf64_Sym>(
          &sections[".symtab"][RecordAt<std::uint32_t>(rest.data()) * sizeof(Elf64_Sym)]);
      registers[&sections[".strtab"][symbol.st_name]] = RecordAt<std::int32_t>(&rest[4]);
    }
    rest.remove_prefix(attribute.payload_bytes);
  }
}

}  // namespace tunefleet::doubles
