#include "core/job/data_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/pattern.h"
#include "core/identity/placeholders.h"
#include "core/identity/sha256.h"
#include "core/job/by_value.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

using job_checks::Quoted;

void CheckDataFile(const v1::DataFile& file, const std::string& field) {
  const auto refuse = [&](std::string_view cause) {
    throw BadInput(fmt::format("the data file {} {}", Quoted(file.path()), cause), field);
  };
  job_checks::RequireLine(file.path(), field);
  if (!IsSha256Hex(file.digest())) refuse("needs a SHA-256 in lower-case hex as its digest");
  if (file.size_bytes() > kMaxDataFileBytes) {
    refuse(fmt::format("is larger than the limit of {} GiB", kMaxDataFileBytes >> 30));
  }
  if (file.offset_bytes() < 0 || file.offset_bytes() > file.size_bytes()) {
    refuse("has an offset that lies outside it");
  }
  if (file.type().empty()) {
    if (!file.shape().empty()) refuse("has a shape but no type");
    return;
  }
  const std::optional<ElementType> type = ElementTypeNamed(file.type());
  if (!type) job_checks::RefuseUnknown("type", file.type(), ElementTypeNames(), field);
  std::uint64_t count = 1;
  for (const std::int64_t extent : file.shape()) {
    if (extent < 0) refuse("has a negative extent");
    count = SaturatingProduct(count, static_cast<std::uint64_t>(extent));
  }
  const std::uint64_t bytes = BytesFor(*type, std::min<std::uint64_t>(count, kMaxBufferBytes));
  if (!file.shape().empty() &&
      bytes != static_cast<std::uint64_t>(file.size_bytes() - file.offset_bytes())) {
    refuse("is not as long as its type and shape say");
  }
}

bool IsRealFloat(ElementType type) { return !IsInteger(type) && !IsComplex(type); }

// Read as raw elements, such a file would give nonsense that no check notices.
bool IsNamedAsAnotherFormat(std::string_view path) {
  constexpr auto kPatterns = std::to_array<std::string_view>(
      {"*.csv", "*.tsv", "*.txt", "*.json", "*.mtx", "*.mat", "*.h5", "*.hdf5", "*.nc", "*.parquet",
       "*.pkl", "*.pt", "*.safetensors", "*.png", "*.jpg", "*.pgm", "*.tif", "*.tiff", "*.wav"});
  return std::ranges::any_of(kPatterns,
                             [&](auto pattern) { return MatchesPattern(pattern, path); });
}

}  // namespace

void RefuseUnknownType(const std::string& name, std::span<const std::string> known,
                       const std::string& field) {
  if (const std::optional<ValueType> vector = ValueTypeNamed(name)) {
    throw BadInput(fmt::format("{} is a vector: write `type: {}`, with {} times the size",
                               Quoted(name), NameOf(vector->element), vector->lanes),
                   field);
  }
  job_checks::RefuseUnknown("type", name, known, field);
}

std::string ExpandTypeName(const std::string& spelling, const Bindings& bindings) {
  return bindings.FindText(spelling).value_or(bindings.Expand(spelling));
}

ElementType ResolveType(const std::string& spelling, const Bindings& bindings,
                        const std::string& field) {
  const std::string name = ExpandTypeName(spelling, bindings);
  const std::optional<ElementType> type = ElementTypeNamed(name);
  if (!type) RefuseUnknownType(name, ElementTypeNames(), field);
  return *type;
}

DataFiles::DataFiles(const v1::Job& job) {
  job_checks::RequireAtMost(job.data().size(), kMaxDataFiles, "data files", "data");
  for (const v1::DataFile& file : job.data()) {
    const std::string field = job_checks::ItemField("data", by_path_.size());
    CheckDataFile(file, field);
    if (!by_path_.emplace(file.path(), &file).second) {
      throw BadInput(fmt::format("two data files are called {}", Quoted(file.path())), field);
    }
  }
}

std::optional<ElementType> DataFiles::TypeOf(const std::string& path,
                                             const std::string& field) const {
  const auto found = by_path_.find(path);
  if (found == by_path_.end()) {
    throw BadInput(fmt::format("there is no data file {}", Quoted(path)), field);
  }
  return ElementTypeNamed(found->second->type());
}

DataFiles::Opened DataFiles::OpenAs(const std::string& path, std::optional<ElementType> type,
                                    bool rounds_floats, const std::string& field) const {
  const std::optional<ElementType> own_type = TypeOf(path, field);
  const v1::DataFile& file = *by_path_.at(path);
  // A .npy file calls nearly all of ml_dtypes' types of one byte "V1", so only the job can tell.
  if (own_type == ElementType::kFloat8E4M3 && type != own_type) {
    throw BadInput(
        fmt::format("{} does not say which floats its bytes are; give `type: float8_e4m3` if it "
                    "holds those, or else save a.astype(np.float32), or the bits as uint8",
                    Quoted(path)),
        field);
  }
  if (!type) type = own_type;
  if (!type) {
    throw BadInput(fmt::format("{} is a raw file, so its argument needs a `type`", Quoted(path)),
                   field);
  }
  if (!own_type && BytesOf(*type) > 1 && IsNamedAsAnotherFormat(path)) {
    throw BadInput(fmt::format("{} would be read as raw bytes; convert it with np.save, or name it "
                               ".bin if it does hold raw {} elements",
                               Quoted(path), NameOf(*type)),
                   field);
  }
  const bool is_by_bits = own_type && IsSavedByBits(*type, *own_type);
  const bool is_rounded = rounds_floats && own_type && own_type != type && !IsPacked(*own_type) &&
                          IsRealFloat(*own_type) && IsRealFloat(*type);
  if (own_type && own_type != type && !is_by_bits && !is_rounded) {
    throw BadInput(fmt::format("{} holds {}, but its argument's type is {}", Quoted(path),
                               NameOf(*own_type), NameOf(*type)),
                   field);
  }
  const auto bytes = static_cast<std::uint64_t>(file.size_bytes() - file.offset_bytes());
  const ElementType stored = is_rounded ? *own_type : *type;
  if (bytes % BytesOf(stored) != 0) {
    throw BadInput(fmt::format("{} has {} bytes, which is no whole number of {} elements",
                               Quoted(path), bytes, NameOf(*type)),
                   field);
  }
  std::vector<std::uint64_t> shape(file.shape().rbegin(), file.shape().rend());
  if (is_by_bits && IsPacked(*type) && !shape.empty()) shape.front() *= 2;
  return {.type = *type,
          .contents = {.path = path,
                       .digest = file.digest(),
                       .offset_bytes = static_cast<std::uint64_t>(file.offset_bytes()),
                       .count = CountIn(stored, bytes),
                       .stored_type = is_rounded ? own_type : std::nullopt},
          .shape = std::move(shape)};
}

FileContents DataFiles::OpenExpected(const std::string& path, ElementType type,
                                     const std::string& field) const {
  return OpenAs(path, type, /*rounds_floats=*/true, field).contents;
}

DataFiles::Opened DataFiles::Open(const v1::Argument& argument, const Bindings& bindings,
                                  const std::string& field) const {
  std::optional<ElementType> type;
  if (!argument.type().empty()) type = ResolveType(argument.type(), bindings, field + ".type");
  const bool is_value =
      bindings.Find(argument.type()) || !PlaceholderNames(argument.type()).empty();
  return OpenAs(bindings.Expand(argument.file()), type, /*rounds_floats=*/is_value,
                field + ".file");
}

}  // namespace tunefleet
