#include <algorithm>
#include <string>
#include <string_view>

#include "client/tunectl/subcommands.h"
#include "platform/access/flags.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct Subcommand {
  const char* name;
  void (*declare)(Command&, Context&);
  const char* summary;
};

constexpr Subcommand kSubcommands[] = {
    {"submit", DeclareSubmit, "Tune the kernels of job files, and follow the progress"},
    {"best", DeclareBest, "Look up a kernel's best config, as an application does"},
    {"jobs", DeclareJobs, "List the jobs, newest first"},
    {"status", DeclareStatus, "Show a job's state and results"},
    {"watch", DeclareWatch, "Follow a job until it ends"},
    {"finish", DeclareFinish, "End a job's search now, and keep its winner"},
    {"cancel", DeclareCancel, "Stop a job without a winner, and keep its trials"},
    {"delete", DeclareDelete, "Remove a job or an import, with its trials"},
    {"trials", DeclareTrials, "List the configs that a job tried"},
    {"agents", DeclareAgents, "List the connected agents and their devices"},
    {"history", DeclareHistory, "Show how a kernel's bests have changed"},
    {"revoke", DeclareRevoke, "Withdraw a best, so that it is no longer served"},
    {"compare", DeclareCompare, "Set two toolkits, devices or versions of a kernel side by side"},
    {"report", DeclareReport, "Draw a job or a recording as one HTML page"},
    {"misses", DeclareMisses, "List the lookups that found no exact best"},
    {"import", DeclareImport, "Store the trials of a Kernel Tuner cache, or a T4 or KTT file"},
    {"export", DeclareExport,
     "Write a job's trials for other tools, or bests for use without a server"},
    {"init", DeclareInit, "Write a job file for a kernel or a T1 file (no server)"},
    {"check", DeclareCheck, "Check a job and compile its baseline (no server)"},
    {"space", DeclareSpace, "Count a job's configs (no server)"},
    {"hash", DeclareHash, "Print a job's kernel hash (no server)"},
    {"schema", DeclareSchema, "Print the job file's JSON Schema, for editors (no server)"},
    {"simulate", DeclareSimulate, "Run a strategy on a recorded space (no server)"},
    {"doctor", DeclareDoctor, "Show what this machine can tune, and what it lacks"},
    {"selftest", DeclareSelftest, "Try this machine's devices with real jobs, and print a report"},
    {"token", DeclareToken, "Make, list or revoke the tokens that give access"},
    {"gc", DeclareGc, "Delete old samples and unused data, and never a best"},
    {"completion", DeclareCompletion, "Print a shell's completion script (no server)"},
    {"local", DeclareLocal, "Start, stop or show the local server"},
};

int Main(int argc, char** argv) {
  Context context;
  if (argc > 0) context.program = argv[0];
  Command program("tunectl", "Tunes GPU kernels, and looks up what was found.");
  program
      .Option("--server", "ADDRESS", context.server,
              "HOST:PORT[,...] or unix:PATH (default: the local server)")
      .Env("TUNEFLEET_SERVER")
      .Global();
  DeclareAccessFlags(program, context.access);
  program.Switch("--json", context.json, "Write one JSON value to stdout").Global();
  program.SetNotes(
      "Exit status: 0 done; 1 the job failed or nothing was found; 2 bad input; 3 no server,\n"
      "or not allowed.");
  for (const Subcommand& subcommand : kSubcommands) {
    subcommand.declare(program.Subcommand(subcommand.name, subcommand.summary), context);
  }
  // `tunectl help submit` is `tunectl submit --help`.
  std::string help_flag = "--help";
  if (argc > 1 && std::string_view(argv[1]) == "help") {
    std::rotate(argv + 1, argv + 2, argv + argc);
    argv[argc - 1] = help_flag.data();
  }
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::client

int main(int argc, char** argv) { return tunefleet::client::Main(argc, argv); }
