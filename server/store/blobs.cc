#include "server/store/blobs.h"

#include <fmt/format.h>

#include <algorithm>

namespace tunefleet::server {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;
// Deleted rows go on taking their space, and deleting them takes more. A dropped table does
// neither.
constexpr std::int64_t kBytesForOwnTable = 64 << 20;
// PostgreSQL writes the data to its log too, of which it keeps about so much.
constexpr std::int64_t kMostLogBytes = 1 << 30;
constexpr std::int64_t kBytesToSpare = 64 << 20;

std::string ChunkTable(std::int64_t id, bool is_own) {
  return is_own ? fmt::format("blob_{}", id) : "blob_chunks";
}

Error UploadStalled() {
  return {Error::Code::kFailedPrecondition, "the upload stood still for over a minute"};
}

std::string MibText(std::int64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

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

void DeleteBlob(Transaction& tx, std::int64_t id) {
  const auto gone = tx.QueryRow("DELETE FROM blobs WHERE id = $1 RETURNING has_own_table", {id});
  if (gone && gone->Bool("has_own_table")) tx.Query("DROP TABLE " + ChunkTable(id, true));
}

BlobWriter::BlobWriter(Database& database, std::string digest, std::int64_t size_bytes,
                       const std::string& submitter, UploadLimits limits)
    : database_(database),
      digest_(std::move(digest)),
      size_bytes_(size_bytes),
      limits_(std::move(limits)) {
  database_.Transact([](Transaction& tx) {
    for (const Row& row : tx.Query(fmt::format(
             "SELECT id FROM blobs WHERE {} FOR UPDATE SKIP LOCKED", kBlobIsAbandoned))) {
      DeleteBlob(tx, row.Int("id"));
    }
  });
  RequireRoom();
  id_ = database_.Transact([&](Transaction& tx) { return Reserve(tx, submitter); });
}

BlobWriter::~BlobWriter() {
  if (finished_) return;
  try {
    database_.Transact([this](Transaction& tx) {
      // A Finish that threw may have been committed all the same.
      if (tx.QueryRow("SELECT FROM blobs WHERE id = $1 AND digest IS NULL FOR UPDATE", {id_})) {
        DeleteBlob(tx, id_);
      }
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later upload or gc sweeps it away.
  }
}

std::int64_t BlobWriter::Reserve(Transaction& tx, const std::string& submitter) const {
  if (limits_.quota_bytes) {
    tx.Query("SELECT pg_advisory_xact_lock(7479, hashtext($1))", {submitter});
    const std::int64_t used =
        tx.Query("SELECT coalesce(sum(size_bytes), 0) AS n FROM blobs WHERE submitter = $1",
                 {submitter})
            .at(0)
            .Int("n");
    if (used + size_bytes_ > *limits_.quota_bytes) {
      throw Error(
          Error::Code::kFailedPrecondition,
          fmt::format("a data file of {} is past your quota of {}, of which {} is taken; an "
                      "admin can run `tunectl gc`, or raise the server's --data-quota-mib",
                      MibText(size_bytes_), MibText(*limits_.quota_bytes), MibText(used)));
    }
  }
  const bool has_own_table = size_bytes_ >= kBytesForOwnTable;
  const std::int64_t id = tx.Insert("blobs (size_bytes, submitter, has_own_table)",
                                    {{size_bytes_, submitter, has_own_table}}, "RETURNING id")
                              .at(0)
                              .Int("id");
  if (has_own_table) {
    // A restore over the database leaves those that its dump does not know.
    tx.Query(
        fmt::format("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} (LIKE blob_chunks INCLUDING ALL)",
                    ChunkTable(id, true)));
  }
  return id;
}

// A PostgreSQL that cannot write its log stops, and may not start again.
void BlobWriter::RequireRoom() const {
  if (!limits_.folder) return;
  const std::int64_t rest = size_bytes_ - flushed_bytes_;
  const std::int64_t needed = rest + std::min(rest, kMostLogBytes) + kBytesToSpare;
  const auto available =
      static_cast<std::int64_t>(std::filesystem::space(*limits_.folder).available);
  if (available >= needed) return;
  throw Error(Error::Code::kFailedPrecondition,
              fmt::format("a data file of {} needs {} on the database's disk, which has {} free; "
                          "make room there, as with `tunectl gc --older-than 0`",
                          MibText(size_bytes_), MibText(needed), MibText(available)));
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
  RequireRoom();
  database_.Transact([this](Transaction& tx) {
    const std::optional<Row> blob = tx.QueryRow(
        "UPDATE blobs SET create_time = now() WHERE id = $1 RETURNING has_own_table", {id_});
    if (!blob) throw UploadStalled();
    tx.Query(fmt::format("INSERT INTO {} (blob_id, offset_bytes, data) VALUES ($1, $2, $3)",
                         ChunkTable(id_, blob->Bool("has_own_table"))),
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
      throw UploadStalled();
    }
    return true;
  });
}

void ReadBlob(Database& database, const std::string& digest,
              const std::function<bool(std::string)>& take) {
  const std::optional<Row> blob = database.Transact([&](Transaction& tx) {
    return tx.QueryRow("SELECT id, size_bytes, has_own_table FROM blobs WHERE digest = $1",
                       {digest});
  });
  if (!blob) throw Error(Error::Code::kNotFound, fmt::format("there is no blob {:.64}", digest));
  for (std::int64_t offset = 0; offset < blob->Int("size_bytes");) {
    const std::optional<Row> chunk = database.Transact([&](Transaction& tx) {
      // The lock keeps its table from being dropped meanwhile.
      if (blob->Bool("has_own_table") &&
          !tx.QueryRow("SELECT FROM blobs WHERE id = $1 FOR KEY SHARE", {blob->Int("id")})) {
        return std::optional<Row>();
      }
      return tx.QueryRow(fmt::format("SELECT data FROM {} WHERE blob_id = $1 AND offset_bytes = $2",
                                     ChunkTable(blob->Int("id"), blob->Bool("has_own_table"))),
                         {blob->Int("id"), offset});
    });
    if (!chunk) throw Error(Error::Code::kNotFound, fmt::format("blob {} is incomplete", digest));
    std::string data = chunk->Binary("data");
    offset += std::ssize(data);
    if (!take(std::move(data))) return;
  }
}

}  // namespace tunefleet::server
