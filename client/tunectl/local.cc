#include <fmt/core.h>

#include <memory>
#include <optional>

#include "client/display/table.h"
#include "client/local/local_server.h"
#include "client/local/supervisor.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"
#include "platform/system/host.h"

namespace tunefleet::client {
namespace {

constexpr double kLongestIdleExitS = 365 * 86400;

Json PidJson(pid_t pid) { return pid > 0 ? Json(pid) : Json(); }

Json LocalJson(const RunFolder& folder, const std::optional<LocalState>& running) {
  const LocalState state = running.value_or(LocalState());
  return Json::Object()
      .Set("running", running.has_value())
      .Set("ready", state.ready)
      .Set("home", folder.home().string())
      .Set("address", state.address.empty() ? Json() : Json(state.address))
      .Set("logs", folder.path().string())
      .Set("pids", Json::Object()
                       .Set("supervisor", PidJson(state.supervisor))
                       .Set("server", PidJson(state.server))
                       .Set("agent", PidJson(state.agent)));
}

void ShowLocal(const RunFolder& folder, const std::optional<LocalState>& state,
               const Context& context) {
  if (context.json) return PrintJson(LocalJson(folder, state));
  if (!state) {
    return Print(fmt::format("The local server in {} is not running.\n", folder.home().string()));
  }
  Table facts({"", ""});
  facts.Add({"home", folder.home()});
  facts.Add({"address", state->address});
  facts.Add({"logs", folder.path()});
  facts.Add(
      {"processes", fmt::format("supervisor {}, server {}, agent {}, on {}", state->supervisor,
                                state->server, state->agent, state->host)});
  Print(fmt::format("The local server is {}.\n{}", state->ready ? "running" : "starting",
                    facts.Render("  ")));
}

int RunLocalStart(std::optional<std::int64_t> idle_exit_s, const Context& context) {
  LocalServer server(TunefleetHome());
  bool launched = false;
  const LocalState state =
      server.Start({.idle_exit_s = idle_exit_s, .on_launch = [&] { launched = true; }});
  if (idle_exit_s && !launched) Remark("It was running already, and keeps its own --idle-exit.");
  ShowLocal(server.folder(), state, context);
  return kExitDone;
}

int RunLocalStop(const Context& context) {
  LocalServer server(TunefleetHome());
  if (server.Stop() && !context.json) {
    Print("The local server has stopped. Unfinished jobs resume when it next starts.\n");
  } else {
    ShowLocal(server.folder(), std::nullopt, context);
  }
  return kExitDone;
}

}  // namespace

void DeclareLocal(Command& command, Context& context) {
  command.SetNotes(
      "The local server is a server, its PostgreSQL and an agent, for you alone. Any command "
      "starts\n"
      "it when there is no --server. Its data are in TUNEFLEET_HOME (~/.local/share/tunefleet).");

  const auto idle_exit_s = std::make_shared<std::optional<std::int64_t>>();
  Command& start = command.Subcommand("start", "Start it, unless it is running");
  start
      .Option("--idle-exit", "SECONDS", *idle_exit_s,
              "Stop after this long without a job or client; 0 is never (default: "
              "TUNEFLEET_IDLE_EXIT, else 600)")
      .Within(0, kLongestIdleExitS);
  start.OnRun([idle_exit_s, &context] { return RunLocalStart(*idle_exit_s, context); });

  command.Subcommand("stop", "Stop it, and wait until its processes are gone").OnRun([&context] {
    return RunLocalStop(context);
  });

  command.Subcommand("status", "Say whether it is running, and where").OnRun([&context] {
    const LocalServer server(TunefleetHome());
    ShowLocal(server.folder(), server.State(), context);
    return kExitDone;
  });

  // The supervisor's process, as LocalServer starts it.
  Command& run = command.Subcommand("run", "");
  run.Option("--idle-exit", "SECONDS", *idle_exit_s, "As for start")
      .Env("TUNEFLEET_IDLE_EXIT")
      .Within(0, kLongestIdleExitS);
  run.OnRun([idle_exit_s] {
    Supervise(RunFolder(TunefleetHome()), idle_exit_s->value_or(LocalServer::kDefaultIdleExitS));
    return kExitDone;
  });
}

}  // namespace tunefleet::client
