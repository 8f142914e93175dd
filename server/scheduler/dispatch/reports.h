#pragma once

#include <string>
#include <vector>

#include "server/store/leases.h"
#include "server/store/trials.h"

namespace tunefleet::server {

struct ReportedLease {
  WorkItem item;
  v1::Report report;
  Provenance provenance;
};

// Stores each report as trials or as a final's outcome. An agent is not trusted to be right: what
// has the wrong shape becomes a machine error, and a time that cannot be becomes a bad timing.
void StoreReports(Transaction& tx, std::vector<ReportedLease> reports);

// What stands in for the report on a lease that has lost too many agents.
[[nodiscard]] ReportedLease GiveUp(AbandonedLease lease, const Losses& limits);

// `report` as it may be stored for `lease`.
[[nodiscard]] v1::Report SoundReport(const v1::Lease& lease, v1::Report report);

}  // namespace tunefleet::server
