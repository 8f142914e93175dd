#include "client/exports/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

#include "core/base/error.h"

namespace tunefleet::client {

std::string Gzipped(std::string_view bytes) {
  constexpr int kLevel = 3;  // Digits gain little from the slower levels.
  constexpr int kWindowBitsAndGzipHeader = 15 + 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kWindowBitsAndGzipHeader, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw Error(Error::Code::kInternal, "zlib has no memory to compress with");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, deflateEnd);
  std::string compressed;
  std::array<char, 1 << 16> chunk{};
  for (int status = Z_OK; status != Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      const std::string_view piece = bytes.substr(0, 1 << 20);  // zlib counts in 32 bits.
      bytes.remove_prefix(piece.size());
      stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
      stream.avail_in = static_cast<uInt>(piece.size());
    }
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = deflate(&stream, bytes.empty() ? Z_FINISH : Z_NO_FLUSH);
    compressed.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  return compressed;
}

}  // namespace tunefleet::client
