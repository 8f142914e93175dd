#include "client/formats/job_schema.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {

void DeclareSchema(Command& command, Context& /*context*/) {
  command.SetNotes(
      "Save it as job.schema.json, and start a job file with this line for your editor:\n"
      "  # yaml-language-server: $schema=job.schema.json");
  command.OnRun([] {
    Print(formats::JobSchema());
    return kExitDone;
  });
}

}  // namespace tunefleet::client
