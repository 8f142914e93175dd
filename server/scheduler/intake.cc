#include "server/scheduler/intake.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "core/base/text.h"
#include "core/identity/kernel_hash.h"
#include "core/identity/plain_code.h"
#include "core/identity/sha256.h"
#include "core/job/limits.h"
#include "core/wire/encoding.h"
#include "core/wire/values.h"
#include "platform/logging/log_scope.h"
#include "server/scheduler/search/search_run.h"
#include "server/scheduler/targets/capabilities.h"
#include "server/store/blobs.h"
#include "server/store/job_status.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

// Spaces that are not built by then are checked when their searches start.
constexpr std::chrono::seconds kTimeToCheckSpaces(2);

std::string DigestOf(const v1::Job& job) { return Sha256Hex(CanonicalBytes(job)); }

std::string QuestionKeyOf(const Plan& plan) {
  v1::Job question;
  *question.mutable_parameters() = plan.job().parameters();
  *question.mutable_constraints() = plan.job().constraints();
  *question.mutable_search() = plan.job().search();
  *question.mutable_objective() = plan.objective();
  if (plan.second_objective() != nullptr) {
    *question.mutable_second_objective() = *plan.second_objective();
  }
  *question.mutable_require() = plan.job().require();
  // A cover needs other trials than each workload's own winner does.
  if (plan.job().winner() == v1::WINNER_AT_MOST) question.set_winner(v1::WINNER_AT_MOST);
  question.set_name(KernelHash(WithoutLayout(plan.job())));
  return DigestOf(question);
}

void RequireLabel(const std::string& text, const std::string& field) {
  if (text.size() <= kMaxNameBytes && IsCleanText(text)) return;
  throw BadInput(fmt::format("must be at most {} bytes of text", kMaxNameBytes), field);
}

void RequireBlobs(Transaction& tx, const v1::Job& job) {
  std::vector<std::string> digests;
  for (const v1::DataFile& file : job.data()) digests.push_back(file.digest());
  const std::map<std::string, std::int64_t> sizes = FindBlobs(tx, digests);
  for (const v1::DataFile& file : job.data()) {
    const auto stored = sizes.find(file.digest());
    if (stored == sizes.end()) {
      throw Error(Error::Code::kFailedPrecondition,
                  fmt::format("the blob of \"{}\" has not been uploaded", file.path()), "data");
    }
    if (stored->second != file.size_bytes()) {
      throw BadInput(fmt::format("the blob of \"{}\" has {} bytes, not {}", file.path(),
                                 stored->second, file.size_bytes()),
                     "data");
    }
  }
}

}  // namespace

SearchList ListSearches(const Plan& plan, const std::vector<StoredTarget>& targets,
                        const Clock& clock) {
  const Instant until = clock.Now() + kTimeToCheckSpaces;
  SearchList list;
  std::vector<std::size_t> failures(plan.groups().size());
  std::int64_t planned = 0;  // The last that is known stands in for those that are not.
  for (const auto& [id, target] : targets) {
    for (int index = 0; index < std::ssize(plan.groups()); ++index) {
      const WorkloadGroup& group = plan.groups()[index];
      v1::SearchStatus status;
      status.set_device(target.device());
      status.set_toolkit(target.toolkit());
      for (const Values& workload : group.workloads) {
        *status.add_workloads()->mutable_values() = ToProto(workload);
      }
      try {
        if (clock.Now() < until) {
          planned =
              PlannedTrials(plan, group, plan.CheckedSpaceFor(group, FromProto(target.limits())));
        }
        status.mutable_trials()->set_planned(planned);
      } catch (const Error&) {
        if (++failures[index] == targets.size() && !list.fault)
          list.fault = std::current_exception();
      }
      list.searches.push_back({.target_id = id, .group_index = index, .status = std::move(status)});
    }
  }
  return list;
}

std::vector<NewSearch> CheckedSearches(const Plan& plan, const std::vector<StoredTarget>& targets) {
  SearchList list = ListSearches(plan, targets, Clock());
  if (list.fault) std::rethrow_exception(list.fault);
  return std::move(list.searches);
}

std::int64_t EnqueueJob(Transaction& tx, const Plan& plan, const Submission& submission) {
  const std::optional<std::int64_t> id =
      InsertJob(tx, {.job = plan.job(),
                     .name = plan.name(),
                     .kernel_hash = plan.kernel_hash(),
                     .objective = plan.objective().metric(),
                     .profile = plan.profile(),
                     .digest = DigestOf(plan.job()),
                     .question_key = QuestionKeyOf(plan),
                     .idempotency_key = submission.idempotency_key,
                     .submitter = submission.submitter,
                     .priority = submission.priority,
                     .remeasure = submission.remeasure,
                     .parent_id = submission.parent_id});
  if (!id) return FindJobByKey(tx, submission.idempotency_key.value()).value();
  EnrolJobs(tx, plan.kernel_hash());
  InsertSearches(tx, *id, submission.searches);
  NoteTargets(tx, *id, submission.notes, submission.awaited_targets);
  if (submission.searches.empty()) {
    SetWaitingFor(tx, *id, DescribeAwaited(submission.awaited_targets));
  }
  return *id;
}

v1::JobStatus SubmitJob(Database& database, const std::string& server_id,
                        const v1::SubmitJobRequest& request) {
  RequireLabel(request.idempotency_key(), "idempotency_key");
  RequireLabel(request.submitter(), "submitter");
  Submission submission{.submitter = request.submitter(),
                        .priority = request.priority(),
                        .remeasure = request.remeasure()};
  if (!request.idempotency_key().empty()) {
    submission.idempotency_key = request.idempotency_key();
    const auto earlier = database.Transact([&](Transaction& tx) -> std::optional<v1::JobStatus> {
      const std::optional<std::int64_t> id = FindJobByKey(tx, request.idempotency_key());
      return id ? std::optional(ReadJobStatus(tx, *id)) : std::nullopt;
    });
    if (earlier) return *earlier;
  }

  const Plan plan(request.job());
  const FleetView fleet = database.Transact([&](Transaction& tx) {
    RequireBlobs(tx, plan.job());
    return FleetView::Read(tx, server_id);
  });
  std::vector<std::string> patterns(plan.job().targets().begin(), plan.job().targets().end());
  if (patterns.empty()) patterns.emplace_back();
  const Capabilities needs = NeedsOf(plan);
  TargetChoice choice = ChooseTargets(fleet, needs, patterns);
  if (choice.targets.empty()) plan.CheckWithoutDevice();
  submission.searches = CheckedSearches(plan, choice.targets);
  if (!choice.unmatched.empty() && !request.queue()) {
    throw NoSuchTarget(fleet, needs, choice.unmatched);
  }
  submission.notes = std::move(choice.notes);
  submission.awaited_targets = std::move(choice.unmatched);
  v1::JobStatus status = database.Transact([&](Transaction& tx) {
    RequireBlobs(tx, plan.job());  // They may have been collected meanwhile.
    return ReadJobStatus(tx, EnqueueJob(tx, plan, submission));
  });
  const LogScope scope({.job = status.id()});
  spdlog::info("job {} was submitted by \"{}\"", status.id(), status.submitter());
  return status;
}

}  // namespace tunefleet::server
