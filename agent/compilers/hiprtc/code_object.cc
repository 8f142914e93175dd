#include "agent/compilers/hiprtc/code_object.h"

#include <elf.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <vector>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

constexpr Elf64_Word kAmdMetadataNote = 32;
constexpr std::int64_t kAmdRegisterBytes = 4;

DeviceError DamagedCodeObject() { return MachineFailure("the compiler's code object is damaged"); }

std::string_view ElfPart(std::string_view bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw DamagedCodeObject();
  return bytes.substr(offset, size);
}

template <typename Record>
Record ElfRecord(std::string_view bytes, std::size_t offset) {
  Record record{};
  std::memcpy(&record, ElfPart(bytes, offset, sizeof record).data(), sizeof record);
  return record;
}

Elf64_Shdr ElfSection(std::string_view file, std::size_t index) {
  return ElfRecord<Elf64_Shdr>(file,
                               ElfRecord<Elf64_Ehdr>(file, 0).e_shoff + index * sizeof(Elf64_Shdr));
}

Elf64_Shdr ElfSectionOfType(std::string_view file, Elf64_Word type) {
  for (std::size_t i = 0; i < ElfRecord<Elf64_Ehdr>(file, 0).e_shnum; ++i) {
    if (const Elf64_Shdr section = ElfSection(file, i); section.sh_type == type) return section;
  }
  throw DamagedCodeObject();
}

std::string_view ElfContents(std::string_view file, const Elf64_Shdr& section) {
  return ElfPart(file, section.sh_offset, section.sh_size);
}

nlohmann::json AmdMetadata(std::string_view file) {
  const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
  const std::string_view notes = ElfContents(file, ElfSectionOfType(file, SHT_NOTE));
  for (std::size_t at = 0;;) {
    const auto note = ElfRecord<Elf64_Nhdr>(notes, at);
    at += sizeof note + padded(note.n_namesz);
    if (note.n_type == kAmdMetadataNote) {
      return nlohmann::json::from_msgpack(ElfPart(notes, at, note.n_descsz));
    }
    at += padded(note.n_descsz);
  }
}

std::vector<KernelParameter> AmdParameters(const nlohmann::json& kernel) {
  std::vector<KernelParameter> parameters;
  for (const nlohmann::json& argument : kernel.value(".args", nlohmann::json::array())) {
    const std::string kind = argument.at(".value_kind");
    if (kind.starts_with("hidden_")) continue;  // The runtime passes these.
    parameters.push_back(kind == "global_buffer"
                             ? KernelParameter{.kind = KernelParameter::Kind::kPointer}
                             : KernelParameter{.bytes = argument.at(".size")});
  }
  return parameters;
}

}  // namespace

std::optional<KernelInfo> CodeObject::Kernel(const std::string& symbol) const try {
  const nlohmann::json metadata = AmdMetadata(file_);
  for (const nlohmann::json& kernel : metadata.at("amdhsa.kernels")) {
    if (kernel.at(".name") != symbol) continue;
    // Scalar registers spill to vector registers, which count by themselves.
    return KernelInfo{.entry = "",
                      .symbol = symbol,
                      .parameters = AmdParameters(kernel),
                      .registers = kernel.at(".vgpr_count").get<std::int64_t>(),
                      .spill_bytes = kAmdRegisterBytes * kernel.value(".vgpr_spill_count", 0),
                      .shared_bytes = kernel.at(".group_segment_fixed_size").get<std::int64_t>()};
  }
  return std::nullopt;
} catch (const nlohmann::json::exception&) {
  throw DamagedCodeObject();
}

std::string_view CodeObject::Variable(std::string_view symbol) const {
  const Elf64_Shdr table = ElfSectionOfType(file_, SHT_DYNSYM);
  const std::string_view names = ElfContents(file_, ElfSection(file_, table.sh_link));
  for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
    const auto entry = ElfRecord<Elf64_Sym>(ElfContents(file_, table), at);
    const std::string_view rest = ElfPart(names, entry.st_name, names.size() - entry.st_name);
    if (rest.substr(0, rest.find('\0')) != symbol) continue;
    const Elf64_Shdr home = ElfSection(file_, entry.st_shndx);
    if (home.sh_type == SHT_NOBITS) break;
    return ElfPart(ElfContents(file_, home), entry.st_value - home.sh_addr, entry.st_size);
  }
  return {};
}

}  // namespace tunefleet::agent
