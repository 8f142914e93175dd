#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/identity/sha256.h"
#include "server/store/database.h"

namespace tunefleet::server {

// The sizes of those of `digests` that are stored. They stay until `tx` ends.
[[nodiscard]] std::map<std::string, std::int64_t> FindBlobs(
    Transaction& tx, const std::vector<std::string>& digests);

// Deletes a blob that no job names. A large one's space goes back to the file system at the commit,
// even if the disk is full.
void DeleteBlob(Transaction& tx, std::int64_t id);

// For a query on `blobs`: its upload has stopped, as when its server died.
inline constexpr const char* kBlobIsAbandoned =
    "(digest IS NULL AND create_time < now() - interval '1 minute')";

struct UploadLimits {
  std::optional<std::int64_t> quota_bytes{};      // For all the blobs of one submitter.
  std::optional<std::filesystem::path> folder{};  // The database's, if it is on this machine.
};

// Stores one blob, holding little of it in memory and no transaction between calls. Nothing is
// kept unless Finish succeeds. Not thread-safe.
class BlobWriter {
 public:
  // `digest` and `size_bytes` are what the data are said to have. This and the other calls throw
  // kFailedPrecondition if the blob is past `limits`.
  BlobWriter(Database& database, std::string digest, std::int64_t size_bytes,
             const std::string& submitter = "", UploadLimits limits = {});
  BlobWriter(const BlobWriter&) = delete;
  BlobWriter& operator=(const BlobWriter&) = delete;
  ~BlobWriter();

  // These throw kInvalidArgument once the data are known not to be as said.
  void Append(std::string_view data);
  void Finish();

 private:
  [[nodiscard]] std::int64_t Reserve(Transaction& tx, const std::string& submitter) const;
  void RequireRoom() const;
  void Flush();

  Database& database_;
  std::string digest_;
  std::int64_t size_bytes_;
  UploadLimits limits_;
  std::int64_t id_ = 0;
  std::int64_t flushed_bytes_ = 0;
  std::string buffer_;
  Sha256 hash_;
  bool finished_ = false;
};

// Hands `take` the blob piece by piece, until it returns false. Throws kNotFound.
void ReadBlob(Database& database, const std::string& digest,
              const std::function<bool(std::string)>& take);

}  // namespace tunefleet::server
