#include "client/formats/data_file.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "client/formats/scalars.h"
#include "core/base/error.h"
#include "core/identity/sha256.h"
#include "core/job/limits.h"
#include "core/job/npy.h"

namespace tunefleet::formats {
namespace {

// Fewer bytes only at the end of the file.
std::string_view ReadPiece(std::ifstream& stream, std::string& buffer) {
  if (stream.is_open()) stream.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
  if (!stream.is_open() || stream.bad()) {
    throw BadInput("cannot be read: " + std::generic_category().message(errno));
  }
  return std::string_view(buffer).substr(0, stream.gcount());
}

// Each of these would pass for raw elements.
void RefuseContainers(std::string_view start, const std::string& extension) {
  if (start.starts_with("version https://git-lfs")) {
    throw BadInput("is a Git LFS pointer, not the data; run `git lfs pull`");
  }
  if (start.starts_with("PK\x03\x04") && (extension == ".npz" || extension == ".npy")) {
    throw BadInput("is a zip of arrays from np.savez; save each with np.save");
  }
  if (start.starts_with("\x1F\x8B") && (extension == ".gz" || extension == ".npy")) {
    throw BadInput("is compressed; unpack it with gunzip");
  }
}

}  // namespace

v1::DataFile DescribeDataFile(const std::filesystem::path& file, bool takes_column_major) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(file, error));
  if (error) throw BadInput("cannot be read: " + error.message());
  if (size > kMaxDataFileBytes) {
    throw BadInput(fmt::format("is larger than the limit of {} GiB", kMaxDataFileBytes >> 30));
  }
  std::string buffer(kMaxNpyHeaderBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  const std::string_view start = ReadPiece(stream, buffer);
  const std::string extension = LowerCase(file.extension().string());
  RefuseContainers(start, extension);

  v1::DataFile data;
  data.set_size_bytes(size);
  if (extension != ".npy" && !start.starts_with(kNpyMagic)) return data;
  const NpyHeader header = ParseNpyHeader(start, size);
  if (header.is_column_major && !takes_column_major) {
    throw BadInput(
        "is in Fortran's order; save np.ascontiguousarray(a) for a row-major kernel, or a.T for a "
        "column-major one");
  }
  data.set_type(std::string(NameOf(header.type)));
  data.set_offset_bytes(header.offset_bytes);
  data.mutable_shape()->Add(header.shape.begin(), header.shape.end());
  return data;
}

std::string DigestOfFile(const std::filesystem::path& file, std::int64_t size_bytes) {
  constexpr std::size_t kPieceBytes = std::size_t{256} << 10;
  std::string buffer(kPieceBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  Sha256 hash;
  std::int64_t bytes_read = 0;
  while (bytes_read <= size_bytes) {
    const std::string_view piece = ReadPiece(stream, buffer);
    if (piece.empty()) break;
    hash.Update(piece);
    bytes_read += static_cast<std::int64_t>(piece.size());
  }
  if (bytes_read != size_bytes) throw BadInput("changed while it was being read");
  return hash.FinishHex();
}

}  // namespace tunefleet::formats
