#include <memory>

#include "client/formats/job_file.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/subcommands.h"
#include "core/identity/kernel_hash.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunHash(const std::string& job, const Context& context) {
  const std::string hash = KernelHash(ReadJobFile(FindJobFile(job), JobFileMode::kHash).job);
  if (context.json) {
    PrintJson(Json::Object().Set("kernel_hash", hash));
  } else {
    Print(hash + "\n");
  }
  return kExitDone;
}

}  // namespace

void DeclareHash(Command& command, Context& context) {
  const auto job = std::make_shared<std::string>();
  command.Positional("JOB", *job, "A job file or a T1 file");
  command.OnRun([job, &context] { return RunHash(*job, context); });
}

}  // namespace tunefleet::client
