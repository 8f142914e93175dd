#include "client/tunectl/job_choice.h"

#include <fmt/core.h>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/job_report.h"
#include "core/job/job_rules.h"
#include "core/lookup/config_filter.h"

namespace tunefleet::client {
namespace {

bool IsOfJobFile(const v1::JobStatus& job, const v1::JobRules& file, TuningClient& client) {
  if (job.name() != file.name()) return false;
  const v1::JobRules own = RulesOf(client.GetJob(job.id()).job());
  return own.profile() == file.profile() && own.shared() == file.shared() &&
         lookup::SameProblem(own, file);
}

bool IsOwnedBy(const v1::JobStatus& job, const std::string& owner) {
  return job.submitter() == owner || job.submitter().starts_with(owner + '@');
}

}  // namespace

std::int64_t JobNamedBy(const std::string& word, Context& context) {
  if (const std::optional<std::int64_t> id = AsJobId(word)) return *id;
  BestFlags flags;
  flags.kernel = word;
  const BestQuery query(flags);
  TuningClient client(context.Connect());
  const std::string owner = query.job_name.empty() ? "" : client.OwnerOfName(query.job_name);
  std::optional<std::int64_t> of_other_file;
  std::optional<std::int64_t> imported;
  // Most often it is among the last few.
  for (const std::size_t limit : {std::size_t{20}, SIZE_MAX}) {
    for (const v1::JobStatus& job : client.ListJobs(/*active_only=*/false, limit)) {
      const bool has_hash = job.kernel_hash() == query.kernel_hash;
      if (query.job_name.empty() ? !has_hash : job.name() != query.job_name) continue;
      if (!owner.empty() && !job.imported() && !IsOwnedBy(job, owner)) continue;
      if (!job.imported() && (!query.rules || IsOfJobFile(job, *query.rules, client))) {
        return job.id();
      }
      std::optional<std::int64_t>& choice = job.imported() ? imported : of_other_file;
      if (!choice) choice = job.id();
    }
  }
  if (of_other_file) {
    Remark(fmt::format("Note: job {} has the kernel of {}, but another name, profile or problem.",
                       *of_other_file, word));
    return *of_other_file;
  }
  if (imported) return *imported;
  if (query.MayMeanFolder()) return JobNamedBy(word + '/', context);
  throw Error(
      Error::Code::kNotFound,
      fmt::format("there is no job with {}; {}", query.KernelText(),
                  query.job ? "to tune it: " + context.CommandLine("submit " + ShellWord(word))
                            : "see: " + context.CommandLine("jobs")));
}

}  // namespace tunefleet::client
