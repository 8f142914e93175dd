#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/identity/sha256.h"
#include "server/store/database.h"

namespace tunefleet::server {

// The sizes of those of `digests` that are stored. They stay until `tx` ends.
[[nodiscard]] std::map<std::string, std::int64_t> FindBlobs(
    Transaction& tx, const std::vector<std::string>& digests);

// Stores one blob, holding little of it in memory and no transaction between calls. Nothing is
// kept unless Finish succeeds. Not thread-safe.
class BlobWriter {
 public:
  // `digest` and `size_bytes` are what the data are said to have.
  BlobWriter(Database& database, std::string digest, std::int64_t size_bytes);
  BlobWriter(const BlobWriter&) = delete;
  BlobWriter& operator=(const BlobWriter&) = delete;
  ~BlobWriter();

  // These throw kInvalidArgument once the data are known not to be as said.
  void Append(std::string_view data);
  void Finish();

 private:
  void Flush();

  Database& database_;
  std::string digest_;
  std::int64_t size_bytes_;
  std::int64_t id_;
  std::int64_t flushed_bytes_ = 0;
  std::string buffer_;
  Sha256 hash_;
  bool finished_ = false;
};

// Hands `take` the blob piece by piece, until it returns false. Throws kNotFound.
void ReadBlob(Database& database, const std::string& digest,
              const std::function<bool(std::string)>& take);

}  // namespace tunefleet::server
