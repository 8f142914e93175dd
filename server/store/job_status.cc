#include "server/store/job_status.h"

#include <algorithm>
#include <limits>

#include "core/wire/durations.h"
#include "server/store/codec.h"
#include "server/store/jobs.h"

namespace tunefleet::server {
namespace {

constexpr std::int64_t kLargestCount = std::numeric_limits<std::int64_t>::max();

const char* const kSelectJobs =
    "SELECT id, name, kernel_hash, state, message, waiting_for, notes, priority, submitter,"
    " objective, imported, submit_time, start_time, finish_time FROM jobs ";

void AddCounts(const v1::TrialCounts& part, v1::TrialCounts& total) {
  total.set_measured(total.measured() + part.measured());
  total.set_reused(total.reused() + part.reused());
  total.set_failed(total.failed() + part.failed());
  total.set_planned(total.planned() + std::min(part.planned(), kLargestCount - total.planned()));
}

v1::SearchStatus ToSearchStatus(const Row& row) {
  auto search = MessageIn<v1::SearchStatus>(row, "search_status");
  search.set_id(row.Int("id"));
  search.set_state(EnumIn<v1::SearchState>(row, "state"));
  v1::TrialCounts& counts = *search.mutable_trials();
  counts.set_measured(row.Int("total") - row.Int("reused"));
  counts.set_reused(row.Int("reused"));
  counts.set_failed(row.Int("failed"));
  const bool found_all =
      search.state() == v1::SEARCH_STATE_FINAL || search.state() == v1::SEARCH_STATE_SUCCEEDED;
  if (found_all || counts.planned() < row.Int("total")) counts.set_planned(row.Int("total"));
  return search;
}

// The job's row is read before its searches, so a job that has ended shows all of its results.
v1::JobStatus ToJobStatus(Transaction& tx, const Row& row) {
  v1::JobStatus job;
  job.set_id(row.Int("id"));
  job.set_name(row.Text("name"));
  job.set_kernel_hash(row.Text("kernel_hash"));
  job.set_state(EnumIn<v1::JobState>(row, "state"));
  job.set_message(row.Text("message"));
  job.set_waiting_for(row.Text("waiting_for"));
  for (std::string& note : row.Texts("notes")) job.add_notes(std::move(note));
  job.set_priority(row.SmallInt("priority"));
  job.set_submitter(row.Text("submitter"));
  job.set_objective(row.Text("objective"));
  job.set_imported(row.Bool("imported"));
  *job.mutable_submit_time() = ToProto(row.Time("submit_time"));
  if (row.Has("start_time")) *job.mutable_start_time() = ToProto(row.Time("start_time"));
  if (row.Has("finish_time")) *job.mutable_finish_time() = ToProto(row.Time("finish_time"));
  for (const Row& search : tx.Query(
           "SELECT id, state, search_status, total, reused, failed FROM searches s, LATERAL ("
           " SELECT count(*) AS total, count(*) FILTER (WHERE reused) AS reused,"
           "  count(*) FILTER (WHERE failed) AS failed FROM search_trials WHERE search_id = s.id) c"
           " WHERE job_id = $1 ORDER BY id",
           {job.id()})) {
    AddCounts((*job.add_searches() = ToSearchStatus(search)).trials(), *job.mutable_trials());
  }
  return job;
}

}  // namespace

v1::JobStatus ReadJobStatus(Transaction& tx, std::int64_t id) {
  const std::optional<Row> row = tx.QueryRow(std::string(kSelectJobs) + "WHERE id = $1", {id});
  if (!row) throw NoSuchJob(id);
  return ToJobStatus(tx, *row);
}

v1::ListJobsResponse ListJobs(Transaction& tx, const v1::ListJobsRequest& request) {
  const int size = PageSize(request.page_size(), 100);
  const std::int64_t before = PagePosition(request.page_token(), {kLargestCount})[0];
  v1::ListJobsResponse page;
  std::size_t bytes = 0;
  for (const Row& row :
       tx.Query(std::string(kSelectJobs) +
                    "WHERE id < $1 AND (NOT $2 OR finish_time IS NULL) ORDER BY id DESC LIMIT $3",
                {before, request.active_only(), size + 1})) {
    if (page.jobs_size() == size || bytes > kFullPageBytes) {
      page.set_next_page_token(PageToken({page.jobs().rbegin()->id()}));
      break;
    }
    bytes += (*page.add_jobs() = ToJobStatus(tx, row)).ByteSizeLong();
  }
  return page;
}

}  // namespace tunefleet::server
