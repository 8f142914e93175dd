#include <fmt/format.h>

#include <memory>

#include "client/connection/admin_client.h"
#include "client/display/phrases.h"
#include "client/formats/scalars.h"
#include "client/tunectl/subcommands.h"
#include "core/wire/durations.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct GcFlags {
  std::string older_than = "30d";
  bool dry_run = false;
};

int RunGc(const GcFlags& flags, Context& context) {
  const auto age = formats::DurationFromText(flags.older_than);
  // A bare 30 would be seconds, and is more likely meant as days.
  const bool lacks_unit = flags.older_than.find_first_not_of("0123456789._ ") == std::string::npos;
  if (!age || (lacks_unit && age->count() > 0)) {
    throw BadInput(
        fmt::format("--older-than \"{}\" is not a time such as 30d or 12h", flags.older_than));
  }
  v1::CollectGarbageRequest request;
  *request.mutable_older_than() = ToProto(*age);
  request.set_dry_run(flags.dry_run);
  const v1::CollectGarbageResponse done = AdminClient(context.Connect()).CollectGarbage(request);
  if (context.json) {
    PrintJson(Json::Object()
                  .Set("trials", done.trials())
                  .Set("finals", done.finals())
                  .Set("blobs", done.blobs())
                  .Set("freed_bytes", done.freed_bytes())
                  .Set("dry_run", flags.dry_run));
    return kExitDone;
  }
  Print(fmt::format("{} {}, and the samples of {} and {}: {:.1f} MiB.\n",
                    flags.dry_run ? "Would delete" : "Deleted", Counted(done.blobs(), "data file"),
                    Counted(done.trials(), "trial"), Counted(done.finals(), "final"),
                    static_cast<double>(done.freed_bytes()) / (1 << 20)));
  return kExitDone;
}

}  // namespace

void DeclareGc(Command& command, Context& context) {
  const auto flags = std::make_shared<GcFlags>();
  command.Option("--older-than", "TIME", flags->older_than,
                 "Spare what a job has used within this time (default: 30d)");
  command.Switch("--dry-run", flags->dry_run, "Only count");
  command.SetNotes(
      "Bests and their history stay, and so do each trial's status, time and confidence interval.");
  command.OnRun([flags, &context] { return RunGc(*flags, context); });
}

}  // namespace tunefleet::client
