#include "server/store/blobs.h"

#include <fmt/format.h>

namespace tunefleet::server {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;

}  // namespace

std::map<std::string, std::int64_t> FindBlobs(Transaction& tx,
                                              const std::vector<std::string>& digests) {
  std::map<std::string, std::int64_t> sizes;
  for (const Row& row :
       tx.Query("SELECT digest, size_bytes FROM blobs WHERE digest = ANY($1) FOR KEY SHARE",
                {digests})) {
    sizes[row.Text("digest")] = row.Int("size_bytes");
  }
  return sizes;
}

BlobWriter::BlobWriter(Database& database, std::string digest, std::int64_t size_bytes)
    : database_(database),
      digest_(std::move(digest)),
      size_bytes_(size_bytes),
      id_(database.Transact([&](Transaction& tx) {
        // What servers left behind that died during an upload.
        tx.Query(
            "DELETE FROM blobs WHERE digest IS NULL AND create_time < now() - interval '1 day'");
        return tx.Insert("blobs (size_bytes)", {{size_bytes}}, "RETURNING id").at(0).Int("id");
      })) {}

BlobWriter::~BlobWriter() {
  if (finished_) return;
  try {
    database_.Transact([this](Transaction& tx) {
      tx.Query("DELETE FROM blobs WHERE id = $1 AND digest IS NULL", {id_});
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later upload sweeps it away.
  }
}

void BlobWriter::Append(std::string_view data) {
  if (flushed_bytes_ + std::ssize(buffer_) + std::ssize(data) > size_bytes_) {
    throw BadInput(fmt::format("the blob is longer than its size_bytes, {}", size_bytes_));
  }
  hash_.Update(data);
  while (!data.empty()) {
    const std::string_view piece = data.substr(0, kChunkBytes - buffer_.size());
    buffer_ += piece;
    data.remove_prefix(piece.size());
    if (buffer_.size() == kChunkBytes) Flush();
  }
}

void BlobWriter::Flush() {
  if (buffer_.empty()) return;
  database_.Transact([this](Transaction& tx) {
    tx.Query("INSERT INTO blob_chunks (blob_id, offset_bytes, data) VALUES ($1, $2, $3)",
             {id_, flushed_bytes_, Bytes{buffer_}});
  });
  flushed_bytes_ += std::ssize(buffer_);
  buffer_.clear();
}

void BlobWriter::Finish() {
  Flush();
  if (flushed_bytes_ != size_bytes_) {
    throw BadInput(fmt::format("the blob ended after {} of {} bytes", flushed_bytes_, size_bytes_));
  }
  if (const std::string actual = hash_.FinishHex(); actual != digest_) {
    throw BadInput(fmt::format("the blob's SHA-256 is {}, not {}", actual, digest_));
  }
  // If another upload of the same data got there first, this copy goes.
  finished_ = database_.Transact([this](Transaction& tx) {
    tx.Query("SELECT pg_advisory_xact_lock(7470, 2)");
    if (!FindBlobs(tx, {digest_}).empty()) return false;
    if (!tx.QueryRow("UPDATE blobs SET digest = $2 WHERE id = $1 RETURNING id", {id_, digest_})) {
      throw Error(Error::Code::kFailedPrecondition, "the upload took more than a day");
    }
    return true;
  });
}

void ReadBlob(Database& database, const std::string& digest,
              const std::function<bool(std::string)>& take) {
  const std::optional<Row> blob = database.Transact([&](Transaction& tx) {
    return tx.QueryRow("SELECT id, size_bytes FROM blobs WHERE digest = $1", {digest});
  });
  if (!blob) throw Error(Error::Code::kNotFound, fmt::format("there is no blob {:.64}", digest));
  for (std::int64_t offset = 0; offset < blob->Int("size_bytes");) {
    const std::optional<Row> chunk = database.Transact([&](Transaction& tx) {
      return tx.QueryRow("SELECT data FROM blob_chunks WHERE blob_id = $1 AND offset_bytes = $2",
                         {blob->Int("id"), offset});
    });
    if (!chunk) throw Error(Error::Code::kNotFound, fmt::format("blob {} is incomplete", digest));
    std::string data = chunk->Binary("data");
    offset += std::ssize(data);
    if (!take(std::move(data))) return;
  }
}

}  // namespace tunefleet::server
