#include "server/store/finals.h"

#include <algorithm>

#include "core/wire/durations.h"
#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

std::optional<StoredFinal> FindLatestFinal(Transaction& tx, const std::string& condition,
                                           const Param& param) {
  const std::optional<Row> row = tx.QueryRow(
      "SELECT id, final_work, report, (SELECT count(*) FROM finals WHERE search_id = f.search_id)"
      " AS number FROM finals f WHERE " +
          condition + " ORDER BY id + 0 DESC LIMIT 1",
      {param});
  if (!row) return std::nullopt;
  StoredFinal found{.id = row->Int("id"),
                    .number = row->Int("number"),
                    .work = MessageIn<v1::FinalWork>(*row, "final_work"),
                    .report = std::nullopt};
  if (row->Has("report")) found.report = ParseStored<v1::Report>(Decompress(row->Binary("report")));
  return found;
}

const char* const kSelectHeldFinals =
    "SELECT id, final_work, report, host, device_uuid, driver, finish_time,"
    " finish_time < (SELECT start_time FROM searches WHERE id = $1) AS is_older FROM finals"
    " WHERE report IS NOT NULL AND ";

v1::Final ToFinal(const Row& row, const v1::SearchStatus& search) {
  v1::Final listed;
  listed.set_search_id(search.id());
  listed.set_device(search.device());
  listed.set_toolkit(search.toolkit());
  *listed.mutable_workloads() = search.workloads();
  const auto work = MessageIn<v1::FinalWork>(row, "final_work");
  auto report = ParseStored<v1::Report>(Decompress(row.Binary("report")));
  for (int index = 0; index < work.contenders_size() && index < report.outcomes_size(); ++index) {
    v1::Final::Contender& entry = *listed.add_contenders();
    *entry.mutable_config() = work.contenders(index).values();
    entry.mutable_measurements()->Swap(report.mutable_outcomes(index)->mutable_measurements());
    entry.set_baseline(index == 0);
    entry.set_winner(!search.results().empty() &&
                     FromProto(search.results(0).config()) == FromProto(entry.config()));
  }
  listed.set_reused(row.Has("is_older") && row.Bool("is_older"));
  listed.set_host(row.Text("host"));
  listed.set_device_uuid(row.Text("device_uuid"));
  listed.set_driver(row.Text("driver"));
  *listed.mutable_finish_time() = ToProto(row.Time("finish_time"));
  return listed;
}

// A search with nothing new ends on an earlier search's final. That search had the same trials, and
// its final has this one's result.
std::optional<Row> FindReusedFinal(Transaction& tx, const v1::SearchStatus& search) {
  if (search.results().empty()) return std::nullopt;
  const auto gave_result = [&search](const v1::Final::Contender& entry) {
    return entry.winner() && !entry.measurements().empty() &&
           entry.measurements(0).time_ms() == search.results(0).measurement().time_ms();
  };
  const std::string sharing =
      "search_id IN (SELECT search_id FROM search_trials WHERE trial_id ="
      " (SELECT max(trial_id) FROM search_trials WHERE search_id = $1 AND NOT failed))"
      " AND finish_time <= (SELECT coalesce(j.finish_time, now()) FROM searches s"
      "  JOIN jobs j ON j.id = job_id WHERE s.id = $1)"
      " ORDER BY id + 0 DESC LIMIT 16";
  for (const Row& row : tx.Query(kSelectHeldFinals + sharing, {search.id()})) {
    if (std::ranges::any_of(ToFinal(row, search).contenders(), gave_result)) return row;
  }
  return std::nullopt;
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

void HandFinalsOn(Transaction& tx, std::int64_t job_id) {
  for (const Row& row : tx.Query(
           "SELECT id, search_status FROM searches s WHERE job_id <> $1 AND id IN ("
           "  SELECT theirs.search_id FROM searches own JOIN search_trials ours ON search_id = id"
           "  JOIN search_trials theirs USING (trial_id) WHERE own.job_id = $1)"
           " AND NOT EXISTS (SELECT FROM finals WHERE search_id = s.id) ORDER BY id + 0",
           {job_id})) {
    auto search = MessageIn<v1::SearchStatus>(row, "search_status");
    search.set_id(row.Int("id"));
    const std::optional<Row> held = FindReusedFinal(tx, search);
    if (!held) continue;
    tx.Query(
        "UPDATE finals f SET search_id = $2, decisive = false FROM searches s"
        " WHERE f.id = $1 AND s.id = search_id AND job_id = $3",
        {held->Int("id"), search.id(), job_id});
  }
}

v1::ListFinalsResponse ListFinals(Transaction& tx, const v1::ListFinalsRequest& request) {
  const int size = PageSize(request.page_size(), 100);
  std::int64_t after = PagePosition(request.page_token(), {0})[0];
  v1::ListFinalsResponse page;
  std::size_t bytes = 0;
  int searches = 0;
  for (const Row& row : tx.Query("SELECT id, search_status FROM searches"
                                 " WHERE job_id = $1 AND id > $2 ORDER BY id + 0 LIMIT $3",
                                 {request.job_id(), after, size + 1})) {
    if (searches++ == size || bytes > kFullPageBytes) {
      page.set_next_page_token(PageToken({after}));
      break;
    }
    after = row.Int("id");
    auto search = MessageIn<v1::SearchStatus>(row, "search_status");
    search.set_id(after);
    const std::optional<Row> own = tx.QueryRow(
        std::string(kSelectHeldFinals) + "search_id = $1 ORDER BY id + 0 DESC LIMIT 1", {after});
    if (const std::optional<Row> held = own ? own : FindReusedFinal(tx, search)) {
      v1::Final& listed = *page.add_finals() = ToFinal(*held, search);
      listed.set_reused(listed.reused() || !own);
      bytes += listed.ByteSizeLong();
    }
  }
  return page;
}

}  // namespace tunefleet::server
