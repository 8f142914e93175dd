#include "agent/backends/artifact.h"

#include <fmt/core.h>
#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

constexpr std::string_view kArtifactMagic = "tunefleet artifact 5 ";
constexpr std::size_t kArtifactHeaderBytes = kArtifactMagic.size() + 9;

std::string ArtifactHeader(std::string_view body) {
  return fmt::format("{}{:08x}\n", kArtifactMagic,
                     crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

// Writing and reading share one description of the fields. `Stream` moves raw bytes either way.
template <typename Stream>
class ArtifactFields {
 public:
  explicit ArtifactFields(Stream& stream) : stream_(stream) {}

  void Visit(Artifact& a) { VisitAll(a.toolkit, a.kernels, a.code, a.options, a.table); }

 private:
  void Visit(KernelInfo& k) {
    VisitAll(k.entry, k.symbol, k.parameters, k.result, k.registers, k.spill_bytes, k.shared_bytes,
             k.launch_facts);
  }
  void Visit(KernelParameter& p) {
    VisitAll(p.kind, p.bytes, p.type_name, p.number, p.fields, p.is_union, p.alignment, p.passing,
             p.offset, p.count);
  }
  void Visit(NumberType& type) { VisitAll(type.kind, type.bytes); }
  void Visit(std::pair<std::string, std::string>& row) { VisitAll(row.first, row.second); }

  template <typename Number>
    requires std::is_scalar_v<Number>
  void Visit(Number& number) {
    stream_.Move(&number, sizeof(number));
  }
  void Visit(std::string& text) {
    text.resize(VisitSize(text.size()));
    stream_.Move(text.data(), text.size());
  }
  template <typename Item>
  void Visit(std::vector<Item>& items) {
    items.resize(VisitSize(items.size()));
    for (Item& item : items) Visit(item);
  }
  template <typename Item>
  void Visit(std::optional<Item>& item) {
    if (VisitSize(item ? 1 : 0) != 0) Visit(item ? *item : item.emplace());
  }
  void Visit(std::map<std::string, std::string>& table) {
    std::vector<std::pair<std::string, std::string>> rows(table.begin(), table.end());
    Visit(rows);
    table.insert(rows.begin(), rows.end());
  }

  std::uint64_t VisitSize(std::uint64_t size) {
    Visit(size);
    return size;
  }
  void VisitAll(auto&... fields) { (Visit(fields), ...); }

  Stream& stream_;
};

struct ArtifactWriter {
  std::string bytes;

  void Move(const void* field, std::size_t size) {
    bytes.append(static_cast<const char*>(field), size);
  }
};

struct ArtifactReader {
  std::string_view rest;

  void Move(void* field, std::size_t size) {
    if (size > rest.size()) throw MachineFailure("the compiled kernel is cut short");
    std::memcpy(field, rest.data(), size);
    rest.remove_prefix(size);
  }
};

}  // namespace

std::string Artifact::Encode() const {
  Artifact copy = *this;
  ArtifactWriter writer;
  ArtifactFields(writer).Visit(copy);
  return ArtifactHeader(writer.bytes) + writer.bytes;
}

Artifact Artifact::Decode(std::string_view bytes, std::string_view toolkit) {
  if (!IsIntactArtifact(bytes)) throw MachineFailure("the compiled kernel is damaged");
  Artifact artifact;
  ArtifactReader reader{bytes.substr(kArtifactHeaderBytes)};
  ArtifactFields(reader).Visit(artifact);
  if (artifact.toolkit != toolkit) {
    throw MachineFailure(
        fmt::format("the kernel was compiled by {}, not by {}", artifact.toolkit, toolkit));
  }
  return artifact;
}

bool IsIntactArtifact(std::string_view artifact) {
  return artifact.size() > kArtifactHeaderBytes &&
         artifact.starts_with(ArtifactHeader(artifact.substr(kArtifactHeaderBytes)));
}

}  // namespace tunefleet::agent
