#include "server/rpc/request_checks.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/identity/sha256.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

constexpr int kMostHints = 1000;
constexpr std::size_t kMostHintRequestBytes = 4 << 20;

void CheckText(const std::string& text, std::size_t least, std::size_t most,
               const std::string& field) {
  if (text.size() >= least && text.size() <= most && IsCleanText(text)) return;
  throw BadInput(fmt::format("must be {} to {} bytes of text", least, most), field);
}

}  // namespace

void CheckDigest(const std::string& digest) {
  if (!IsSha256Hex(digest)) throw BadInput("must be a SHA-256 in lower-case hex", "digest");
}

void CheckRequest(const v1::FindMissingBlobsRequest& request) {
  if (std::cmp_greater(request.digests_size(), kMaxDataFiles)) {
    throw BadInput(fmt::format("there may be at most {}", kMaxDataFiles), "digests");
  }
  for (const std::string& digest : request.digests()) CheckDigest(digest);
}

void CheckRequest(const v1::UploadBlobRequest& first) {
  CheckDigest(first.digest());
  if (first.size_bytes() < 0 || first.size_bytes() > kMaxDataFileBytes) {
    throw BadInput(fmt::format("a blob has at most {} GiB", kMaxDataFileBytes >> 30), "size_bytes");
  }
}

void CheckRequest(const v1::ReportHintsRequest& request) {
  if (request.hints_size() > kMostHints || request.ByteSizeLong() > kMostHintRequestBytes) {
    throw BadInput(fmt::format("there may be at most {}, in 4 MiB", kMostHints), "hints");
  }
  CheckText(request.kernel_hash(), 1, kMaxNameBytes, "kernel_hash");
  CheckText(request.target().device(), 1, 2 * kMaxNameBytes, "target.device");
  CheckText(request.target().toolkit(), 1, 2 * kMaxNameBytes, "target.toolkit");
  static_cast<void>(FromProto(request.target().limits()));
  for (const auto& hint : request.hints()) {
    if (!hint.failed() && !(std::isfinite(hint.time_ms()) && hint.time_ms() > 0)) {
      throw BadInput("must be positive and finite", "hints.time_ms");
    }
  }
}

void CheckRequest(const v1::RevokeBestRequest& request) {
  CheckText(request.reason(), 0, kMaxTextBytes, "reason");
}

}  // namespace tunefleet::server
