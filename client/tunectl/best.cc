#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "client/connection/lookup_client.h"
#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/summary.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/lookup_defaults.h"
#include "client/tunectl/subcommands.h"
#include "client/tunectl/this_machine.h"
#include "core/base/suggestion.h"
#include "core/wire/values.h"
#include "core/wire/words.h"
#include "platform/describe/describe.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

// Enough of a kernel's bests to choose defaults by.
constexpr std::size_t kMostBestsConsulted = 10'000;
constexpr std::size_t kMostJobsConsulted = 100;

struct LookupFlags {
  BestFlags which;
  std::vector<std::string> accept;
  bool browsing = false;
};

v1::Match MatchNamed(const std::string& word) {
  const auto match = FromWord<v1::Match>(word);
  if (match && *match != v1::MATCH_UNSPECIFIED) return *match;
  throw BadInput(fmt::format("--accept \"{}\" is not one of {}", word,
                             fmt::join(WordsOf(*v1::Match_descriptor()), ", ")));
}

std::vector<v1::Target> TargetsHere(const BestQuery& query, std::span<const v1::Best> stored) {
  DeviceFilter filter;
  std::string compiler;
  if (query.job) {
    filter.language = query.job->kernel().language();
    compiler = query.job->kernel().compiler();
  }
  if (!stored.empty()) {
    filter = {stored.front().target().backend(), stored.front().usage().language()};
  }
  std::vector<v1::Target> targets;
  // As for an application, a card needs no NVRTC.
  filter.for_lookups = !filter.backend.empty() && filter.backend != kHostBackend &&
                       compiler.empty() && std::ranges::all_of(stored, [](const v1::Best& best) {
                         return OtherCompilerOf(best.target().toolkit()).empty();
                       });
  for (const Device& device : DiscoverHere(filter).devices) {
    if (compiler.empty() || CanCompile(device, filter.language, compiler)) {
      targets.push_back(TargetOf(device));
    }
  }
  return targets;
}

// The recent jobs may show what was meant: a like name, or the kernel before it was edited.
Error Untuned(const BestQuery& query, const std::string& kernel, Context& context) {
  std::string message = "there is no best for " + query.KernelText();
  std::vector<v1::JobStatus> jobs;
  try {
    jobs = TuningClient(context.Connect()).ListJobs(/*active_only=*/false, kMostJobsConsulted);
  } catch (const Error& error) {
    if (error.code() != Error::Code::kPermissionDenied) throw;  // The role lookup sees no jobs.
  }
  const auto own = std::ranges::find_if(jobs, [&](const v1::JobStatus& job) {
    return job.kernel_hash() == query.kernel_hash || job.name() == query.job_name;
  });
  if (own != jobs.end() && own->state() == v1::JOB_STATE_SUCCEEDED) {
    message +=
        "; it may have been revoked, see: " + context.CommandLine("history " + ShellWord(kernel));
  } else if (own != jobs.end()) {
    message += fmt::format("; for its newest job ({}), see: {}", ToWord(own->state()),
                           context.CommandLine(fmt::format("status {}", own->id())));
  } else if (query.job) {
    const std::string& name =
        query.job->name().empty() ? query.job->kernel().entry() : query.job->name();
    if (const auto other = std::ranges::find(jobs, name, &v1::JobStatus::name);
        other != jobs.end()) {
      message += fmt::format("\nJob {} had another version of \"{}\"", other->id(), name);
    }
    message += "; to tune it: " + context.CommandLine("submit " + ShellWord(kernel));
  } else {
    std::vector<std::string> names;
    names.reserve(jobs.size());
    for (const v1::JobStatus& job : jobs) names.push_back(job.name());
    if (!query.job_name.empty()) message += DidYouMean(query.job_name, names);
  }
  return {Error::Code::kNotFound, message};
}

int RunBest(const LookupFlags& flags, Context& context) {
  const BestQuery query(flags.which);
  auto request = query.MakeRequest<v1::GetBestConfigRequest>();
  for (const std::string& word : flags.accept) request.add_accept(MatchNamed(word));
  LookupClient client(context.Connect());
  auto listing = query.MakeRequest<v1::ListBestsRequest>();
  listing.clear_job();  // If only other jobs have bests, the server says why none of them suits.
  const std::vector<v1::Best> stored = client.ListBests(listing, kMostBestsConsulted);
  if (stored.empty() && query.MayMeanFolder()) {
    LookupFlags of_folder = flags;
    of_folder.which.kernel += '/';
    return RunBest(of_folder, context);
  }
  const std::vector<v1::Target> here = TargetsHere(query, stored);
  if (stored.empty() && here.empty() && (query.device.empty() || query.toolkit.empty())) {
    throw Untuned(query, flags.which.kernel, context);
  }

  const ChosenWorkload workload = ChooseWorkload(query, stored);
  *request.mutable_target() = ChooseTarget(query, here, stored);
  *request.mutable_workload() = ToProto(workload.values);
  request.set_profile(query.profile);
  request.set_browsing(flags.browsing || !workload.left_open.empty());
  try {
    const v1::GetBestConfigResponse response = client.RequireBestConfig(request);
    if (!workload.left_open.empty()) {
      Remark("note: this is for one of several workloads; choose with " +
             NeededWorkloadFlags(query, stored));
    }
    if (context.json) {
      PrintJson(LookupJson(response));
    } else {
      Print(LookupSummary(response));
    }
  } catch (const Error& error) {
    if (error.code() != Error::Code::kNotFound) throw;
    if (stored.empty()) throw Untuned(query, flags.which.kernel, context);
    if (workload.left_open.empty()) throw;
    // A slip in a name is the likelier cause, and the server's message points it out.
    const auto is_known = [&](const auto& given) {
      return std::ranges::any_of(
          stored, [&](const v1::Best& best) { return best.workload().contains(given.first); });
    };
    if (!std::ranges::all_of(query.workload, is_known)) throw;
    throw Error(error.code(), "which workload is meant? Add " + NeededWorkloadFlags(query, stored));
  }
  return kExitDone;
}

}  // namespace

void DeclareBest(Command& command, Context& context) {
  const auto flags = std::make_shared<LookupFlags>();
  flags->which.Declare(command, "(default: this machine's)");
  command.Option("--accept", "MATCH", flags->accept,
                 "Only exact, nearest_workload, other_toolkit or similar_device (repeatable)");
  command.Switch("--browsing", flags->browsing, "Do not count this lookup as a miss");
  command.SetNotes("A workload value may be left out if the job has only one for that name.");
  command.OnRun([flags, &context] { return RunBest(*flags, context); });
}

}  // namespace tunefleet::client
