#include "agent/main/isolation.h"

#include <spdlog/spdlog.h>

#include <optional>
#include <string>

#include "agent/command/supervised_command.h"
#include "agent/sandbox/node_files.h"
#include "platform/isolation/landlock.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

// A kernel may have a mechanism and still refuse a part of it, as containers and AppArmor do.
std::optional<std::string> WhyUnusable(const Confinement& confinement,
                                       const std::filesystem::path& scratch) try {
  const TempDir folder("trial-run", scratch);
  const SupervisedRun run = RunSupervised({FindSiblingProgram("tunefleet-worker"), "--version"},
                                          confinement, {}, folder.path(), folder.path(), {});
  if (run.ok()) return std::nullopt;
  return "tunefleet-worker ended with " + run.status.Describe() + ": " + run.output;
} catch (const Error& error) {
  return error.what();
}

void ReportIsolation(const Isolation& isolation) {
  spdlog::info("jobs are confined by {}{}{}", isolation.landlock ? "Landlock" : "",
               isolation.landlock && isolation.namespaces ? " and " : "",
               isolation.namespaces ? "namespaces" : "");
}

}  // namespace

void IsolateWorkers(const AgentFlags& flags, const std::filesystem::path& scratch,
                    PipelineOptions& options) {
  if (flags.unconfined) {
    if (HasCredentials(flags) && flags.worker_user.empty()) {
      spdlog::warn("unconfined jobs may read this agent's credentials; see --worker-user");
    }
    return;
  }
  Confinement confined = options.confinement;
  ForgetHome(confined.environment.value());
  Isolation& isolation = confined.isolation = ChooseNodeFiles(
      confined.environment.value(), {.readable = PathsOf(flags.worker_read, "--worker-read"),
                                     .writable = PathsOf(flags.worker_write, "--worker-write"),
                                     .hidden = {flags.access.token_file, flags.access.tls_key,
                                                options.work_dir, options.cache_dir}});

  isolation.namespaces = true;
  const std::optional<std::string> no_namespaces = WhyUnusable(confined, scratch);
  isolation.namespaces = !no_namespaces;
  // Its first version lets no file be moved to another folder, which PoCL and some builds do.
  isolation.landlock = LandlockVersion() >= (isolation.namespaces ? kLandlockMovesFiles : 1);
  const std::optional<std::string> no_landlock =
      isolation.landlock ? WhyUnusable(confined, scratch) : "the kernel does not offer it";
  isolation.landlock = !no_landlock;

  if (isolation.is_on()) {
    if (no_namespaces) spdlog::info("no namespaces for jobs: {}", *no_namespaces);
    ReportIsolation(isolation);
    options.confinement = confined;
    return;
  }
  const std::string causes = fmt::format("Landlock: {}; namespaces: {}", no_landlock.value_or(""),
                                         no_namespaces.value_or(""));
  if (HasCredentials(flags)) {
    throw BadInput(
        fmt::format("jobs cannot be confined on this node, so they could read the agent's token "
                    "({}). Allow Landlock or user namespaces, or give --unconfined, best with "
                    "--worker-user",
                    causes));
  }
  spdlog::warn("jobs run unconfined, and can read all that their user can ({})", causes);
}

}  // namespace tunefleet::agent
