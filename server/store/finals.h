#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/store/trials.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::server {

struct StoredFinal {
  std::int64_t id = 0;
  std::int64_t number = 0;  // Among its search's finals, from 1.
  v1::FinalWork work;
  std::optional<v1::Report> report;  // Unset until it has been held.
};

[[nodiscard]] std::int64_t InsertFinal(Transaction& tx, std::int64_t search_id,
                                       const std::string& key, const v1::FinalWork& work);

void SaveFinalReport(Transaction& tx, std::int64_t id, const v1::Report& report,
                     const Provenance& provenance);

// Notes that a search ended with this final, so that FindDecisiveFinal finds it.
void MarkDecisive(Transaction& tx, std::int64_t id);

// Each gives the latest, if there is one.
[[nodiscard]] std::optional<StoredFinal> FindFinalOf(Transaction& tx, std::int64_t search_id);
[[nodiscard]] std::optional<StoredFinal> FindDecisiveFinal(Transaction& tx, const std::string& key);

// Before a job is deleted: gives each of its finals on which other jobs' searches ended to the
// first of those.
void HandFinalsOn(Transaction& tx, std::int64_t job_id);

// As TuningService.ListFinals. The metrics are those that were recorded, without the job's own.
[[nodiscard]] v1::ListFinalsResponse ListFinals(Transaction& tx,
                                                const v1::ListFinalsRequest& request);

}  // namespace tunefleet::server
