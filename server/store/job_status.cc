#include "server/store/job_status.h"

#include <algorithm>
#include <limits>

#include "core/wire/durations.h"
#include "server/store/codec.h"
#include "server/store/fleet.h"
#include "server/store/jobs.h"

namespace tunefleet::server {
namespace {

constexpr std::int64_t kLargestCount = std::numeric_limits<std::int64_t>::max();
// With the rest of a status, this stays under the 4 MiB that gRPC's clients accept by default.
constexpr std::int64_t kSearchBytesInPage = 3 << 20;
constexpr int kMostSearchesInPage = 10'000;
constexpr std::int64_t kSearchBytesInSummary = 64 << 10;

const char* const kSelectJobs =
    "SELECT id, name, kernel_hash, state, message, waiting_for, notes, priority, submitter,"
    " objective, second_objective, imported, submit_time, start_time, finish_time FROM jobs ";

void AddCounts(const v1::TrialCounts& part, v1::TrialCounts& total) {
  total.set_measured(total.measured() + part.measured());
  total.set_reused(total.reused() + part.reused());
  total.set_failed(total.failed() + part.failed());
  total.set_planned(total.planned() + std::min(part.planned(), kLargestCount - total.planned()));
}

// Which of a job's searches a status holds.
struct SearchPage {
  std::int64_t after_id = 0;
  int most = kMostSearchesInPage;
  std::int64_t most_bytes = kSearchBytesInSummary;
  bool has_one_at_least = false;
};

// The others are only counted, without reading their statuses.
Rows ReadSearches(Transaction& tx, std::int64_t job_id, const SearchPage& page) {
  return tx.Query(
      "SELECT id, state, coalesce(planned_trials, 0) AS planned, total, reused, failed, shown,"
      " CASE WHEN shown OR planned_trials IS NULL AND state <> 'succeeded'"
      "  THEN search_status END AS search_status"
      " FROM (SELECT id, state, planned_trials, search_status, id > $2 AND"
      "   count(*) FILTER (WHERE id > $2) OVER so_far <= CASE"
      "    WHEN sum(length(search_status)) FILTER (WHERE id > $2) OVER so_far <= $4 THEN $3"
      "    ELSE $5::boolean::integer END AS shown"
      "  FROM searches WHERE job_id = $1 WINDOW so_far AS (ORDER BY id + 0)) s,"
      " LATERAL (SELECT count(*) AS total, count(*) FILTER (WHERE reused) AS reused,"
      "  count(*) FILTER (WHERE failed) AS failed FROM search_trials WHERE search_id = s.id) c"
      " ORDER BY id + 0",
      {job_id, page.after_id, page.most, page.most_bytes, page.has_one_at_least});
}

v1::SearchStatus ToSearchStatus(const Row& row) {
  v1::SearchStatus search;
  if (row.Has("search_status")) {
    search = MessageIn<v1::SearchStatus>(row, "search_status");
  } else {
    search.mutable_trials()->set_planned(row.Int("planned"));
  }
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
v1::GetJobResponse ToJobPage(Transaction& tx, const Row& row, const SearchPage& page) {
  v1::GetJobResponse response;
  v1::JobStatus& job = *response.mutable_status();
  job.set_id(row.Int("id"));
  job.set_name(row.Text("name"));
  job.set_kernel_hash(row.Text("kernel_hash"));
  job.set_state(EnumIn<v1::JobState>(row, "state"));
  job.set_message(row.Text("message"));
  // While the database fails, the planner can neither tell why nor write it down.
  if (!row.Has("finish_time")) job.set_waiting_for(ReadHoldUp(tx));
  if (job.waiting_for().empty()) job.set_waiting_for(row.Text("waiting_for"));
  for (std::string& note : row.Texts("notes")) job.add_notes(std::move(note));
  job.set_priority(row.SmallInt("priority"));
  job.set_submitter(row.Text("submitter"));
  job.set_objective(row.Text("objective"));
  job.set_second_objective(row.Text("second_objective"));
  job.set_imported(row.Bool("imported"));
  *job.mutable_submit_time() = ToProto(row.Time("submit_time"));
  if (row.Has("start_time")) *job.mutable_start_time() = ToProto(row.Time("start_time"));
  if (row.Has("finish_time")) *job.mutable_finish_time() = ToProto(row.Time("finish_time"));
  const Rows searches = ReadSearches(tx, job.id(), page);
  job.set_search_count(std::ssize(searches));
  for (const Row& stored : searches) {
    v1::SearchStatus search = ToSearchStatus(stored);
    AddCounts(search.trials(), *job.mutable_trials());
    if (stored.Bool("shown")) *job.add_searches() = std::move(search);
  }
  if (!job.searches().empty() && !searches.back().Bool("shown")) {
    response.set_next_page_token(PageToken({job.searches().rbegin()->id()}));
  }
  return response;
}

}  // namespace

v1::GetJobResponse ReadJobPage(Transaction& tx, const v1::GetJobRequest& request) {
  const SearchPage page = {.after_id = PagePosition(request.page_token(), {0})[0],
                           .most = PageSize(request.page_size(), kMostSearchesInPage),
                           .most_bytes = kSearchBytesInPage,
                           .has_one_at_least = true};
  const auto row = tx.QueryRow(std::string(kSelectJobs) + "WHERE id = $1", {request.id()});
  if (!row) throw NoSuchJob(request.id());
  return ToJobPage(tx, *row, page);
}

v1::JobStatus ReadJobStatus(Transaction& tx, std::int64_t id) {
  v1::GetJobRequest request;
  request.set_id(id);
  return std::move(*ReadJobPage(tx, request).mutable_status());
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
    bytes += (*page.add_jobs() = ToJobPage(tx, row, {}).status()).ByteSizeLong();
  }
  return page;
}

}  // namespace tunefleet::server
