#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/store/database.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/job_status.pb.h"

// Jobs, from their submission to their end. Calls that name a job throw kNotFound without it.
namespace tunefleet::server {

struct NewJob {
  const v1::Job& job;
  std::string name;
  std::string kernel_hash;
  std::string objective;
  std::string profile;
  std::string digest;
  std::string question_key;
  std::optional<std::string> idempotency_key;
  std::string submitter;
  int priority = 0;
  bool remeasure = false;
  std::optional<std::int64_t> parent_id;
};

// Nothing if there is a job with its idempotency key already.
[[nodiscard]] std::optional<std::int64_t> InsertJob(Transaction& tx, const NewJob& job);
[[nodiscard]] std::optional<std::int64_t> FindJobByKey(Transaction& tx,
                                                       const std::string& idempotency_key);

// Appends `notes`, and replaces the patterns that are still awaited.
void NoteTargets(Transaction& tx, std::int64_t id, const std::vector<std::string>& notes,
                 const std::vector<std::string>& awaited);

// Appends a note, unless the job has too many to read already.
void AddJobNote(Transaction& tx, std::int64_t id, const std::string& note);

[[nodiscard]] v1::Job ReadJob(Transaction& tx, std::int64_t id);

// Whether an earlier job asked the same question: the same space, searched in the same way.
enum class Precedent { kNone, kUnfinished, kSucceeded };

// What planning needs to know of a job, beside what was submitted.
struct JobTerms {
  std::string digest;
  std::string submitter;
  int priority = 0;
  bool remeasure = false;
  bool finishing = false;  // Its searches are to end now. It then awaits no targets.
  Precedent precedent = Precedent::kNone;
  std::vector<std::string> awaited_targets;
  std::string waiting_for;
};

[[nodiscard]] JobTerms ReadJobTerms(Transaction& tx, std::int64_t id);

// An earlier, identical job that is under way or the same submitter's, and will not be held up by
// this one. A job that is finishing waits for none.
[[nodiscard]] std::optional<std::int64_t> FindRunningTwin(Transaction& tx, std::int64_t id);

// A server's right to plan a job. It ends with the job, or when another server takes over.
struct JobFence {
  std::int64_t job_id = 0;
  std::int64_t epoch = 0;

  friend auto operator<=>(const JobFence&, const JobFence&) = default;
};

// Takes over the unfinished jobs that no living server plans, and returns all ours, in order.
[[nodiscard]] std::vector<JobFence> AdoptJobs(Transaction& tx, const std::string& server_id);
// Takes and returns those of these jobs that no server has taken yet.
[[nodiscard]] std::vector<JobFence> AdoptNewJobs(Transaction& tx, const std::string& server_id,
                                                 const std::vector<std::int64_t>& ids);

// Keeps that right from ending during this transaction. Throws kCancelled if it has.
void HoldFence(Transaction& tx, const JobFence& fence);

void SetWaitingFor(Transaction& tx, std::int64_t id, const std::string& waiting_for);

// Sets JobTerms::finishing, and has the planner start on the job afresh. A job that has no search
// yet, and so can have no winner, is cancelled. Does nothing to a job that has ended.
void RequestFinish(Transaction& tx, std::int64_t id);

// Ends the job as its searches have: failed if one has, else succeeded.
v1::JobState FinishJob(Transaction& tx, std::int64_t id);

// Ends the job and its searches now, as failed or cancelled, and withdraws their leases. Does
// nothing to a job that has ended.
void StopJob(Transaction& tx, std::int64_t id, v1::JobState state, const std::string& message);

[[nodiscard]] std::vector<std::int64_t> FindEndedJobs(Transaction& tx,
                                                      const std::vector<std::int64_t>& ids);
[[nodiscard]] bool HasUnfinishedJobs(Transaction& tx);

[[nodiscard]] Error NoSuchJob(std::int64_t id);

}  // namespace tunefleet::server
