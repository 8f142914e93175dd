#include "agent/compilers/hiprtc/code_object.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

constexpr Elf64_Word kAmdMetadataNote = 32;
constexpr std::int64_t kAmdRegisterBytes = 4;

DeviceError DamagedCodeObject() { return MachineFailure("the compiler's code object is damaged"); }

nlohmann::json AmdMetadata(const ElfFile& file) {
  const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
  const Elf64_Shdr notes = file.SectionOfType(SHT_NOTE).value_or(Elf64_Shdr{});
  for (std::uint64_t at = notes.sh_offset; at < notes.sh_offset + notes.sh_size;) {
    const auto note = file.RecordAt<Elf64_Nhdr>(at);
    if (note.n_namesz == 0) break;
    at += sizeof note + padded(note.n_namesz);
    if (note.n_type == kAmdMetadataNote) {
      return nlohmann::json::from_msgpack(file.BytesAt(at, note.n_descsz));
    }
    at += padded(note.n_descsz);
  }
  throw DamagedCodeObject();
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

std::string CodeObject::Variable(std::string_view symbol) const {
  for (const auto& [name, entry] : file_.Symbols(SHT_DYNSYM)) {
    if (name != symbol) continue;
    const Elf64_Shdr home = file_.Section(entry.st_shndx);
    if (home.sh_type == SHT_NOBITS) break;
    return file_.BytesAt(home.sh_offset + entry.st_value - home.sh_addr, entry.st_size);
  }
  return {};
}

}  // namespace tunefleet::agent
