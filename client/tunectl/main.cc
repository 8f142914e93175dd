#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct Subcommand {
  const char* name;
  void (*declare)(Command&, Context&);
  const char* summary;
};

constexpr Subcommand kSubcommands[] = {
    {"cancel", DeclareCancel, "Stop a job and keep its trials"},
};

int Main(int argc, char** argv) {
  Context context;
  Command program("tunectl", "Tunes GPU kernels, and looks up what was found.");
  program
      .Option("--server", "ADDRESS", context.server,
              "HOST:PORT[,...] or unix:PATH (default: the local server)")
      .Env("TUNEFLEET_SERVER")
      .Global();
  program.Switch("--json", context.json, "Write one JSON value to stdout").Global();
  program.SetNotes(
      "Exit status: 0 done; 1 the job failed or nothing was found; 2 bad input; 3 no server.");
  for (const Subcommand& subcommand : kSubcommands) {
    subcommand.declare(program.Subcommand(subcommand.name, subcommand.summary), context);
  }
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::client

int main(int argc, char** argv) { return tunefleet::client::Main(argc, argv); }
