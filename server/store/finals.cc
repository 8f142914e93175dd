#include "server/store/finals.h"

#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

std::optional<StoredFinal> FindLatestFinal(Transaction& tx, const std::string& condition,
                                           const Param& param) {
  const std::optional<Row> row = tx.QueryRow(
      "SELECT id, final_work, report FROM finals WHERE " + condition + " ORDER BY id DESC LIMIT 1",
      {param});
  if (!row) return std::nullopt;
  StoredFinal found{.id = row->Int("id"),
                    .work = MessageIn<v1::FinalWork>(*row, "final_work"),
                    .report = std::nullopt};
  if (row->Has("report")) found.report = ParseStored<v1::Report>(Decompress(row->Binary("report")));
  return found;
}

}  // namespace

std::int64_t InsertFinal(Transaction& tx, std::int64_t search_id, const std::string& key,
                         const v1::FinalWork& work) {
  return tx
      .Insert("finals (search_id, key, final_work)", {{search_id, key, Stored(work)}},
              "RETURNING id")
      .at(0)
      .Int("id");
}

void SaveFinalReport(Transaction& tx, std::int64_t id, const v1::Report& report,
                     const Provenance& provenance) {
  tx.Query(
      "UPDATE finals SET report = $2, host = $3, device_uuid = $4, driver = $5, finish_time = now()"
      " WHERE id = $1",
      {id, Bytes{Compress(report.SerializeAsString())}, provenance.host, provenance.device_uuid,
       provenance.driver});
}

void MarkDecisive(Transaction& tx, std::int64_t id) {
  tx.Query("UPDATE finals SET decisive = true WHERE id = $1 AND NOT decisive", {id});
}

std::optional<StoredFinal> FindFinalOf(Transaction& tx, std::int64_t search_id) {
  return FindLatestFinal(tx, "search_id = $1", search_id);
}

std::optional<StoredFinal> FindDecisiveFinal(Transaction& tx, const std::string& key) {
  return FindLatestFinal(tx, "decisive AND key = $1", key);
}

}  // namespace tunefleet::server
