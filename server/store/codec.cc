#include "server/store/codec.h"

#include <fmt/format.h>
#include <zstd.h>

#include <charconv>
#include <memory>

namespace tunefleet::server {
namespace {

constexpr std::size_t kFewBytes = 512;

std::size_t CheckZstd(std::size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  throw Error(Error::Code::kInternal, std::string("zstd: ") + ZSTD_getErrorName(result));
}

}  // namespace

std::string Compress(std::string_view bytes) {
  // Setting up a context, and entropy coding, cost more than a trial's few samples are worth.
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  const int level = bytes.size() < kFewBytes ? -1 : 1;
  std::string compressed(ZSTD_compressBound(bytes.size()), '\0');
  compressed.resize(CheckZstd(ZSTD_compressCCtx(
      kContext.get(), compressed.data(), compressed.size(), bytes.data(), bytes.size(), level)));
  return compressed;
}

std::string Decompress(std::string_view compressed) {
  std::string bytes(CheckZstd(ZSTD_getFrameContentSize(compressed.data(), compressed.size())),
                    '\0');
  CheckZstd(ZSTD_decompress(bytes.data(), bytes.size(), compressed.data(), compressed.size()));
  return bytes;
}

int PageSize(std::int32_t asked, int most) {
  if (asked < 0) throw BadInput("page_size may not be negative");
  return asked == 0 || asked > most ? most : asked;
}

std::string PageToken(const std::vector<std::int64_t>& position) {
  return fmt::format("{}", fmt::join(position, "."));
}

std::vector<std::int64_t> PagePosition(const std::string& token, std::vector<std::int64_t> start) {
  if (token.empty()) return start;
  const char* next = token.data();
  const char* const end = next + token.size();
  for (std::int64_t& part : start) {
    next = std::from_chars(next, end, part).ptr;
    if (next != end) ++next;
  }
  if (PageToken(start) != token) throw BadInput("page_token is not one that this list gave");
  return start;
}

}  // namespace tunefleet::server
