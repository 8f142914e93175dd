#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/table.h"
#include "client/local/local_server.h"
#include "client/tunectl/subcommands.h"
#include "client/tunectl/this_machine.h"
#include "platform/describe/describe.h"
#include "platform/flags/program.h"
#include "platform/system/host.h"
#include "platform/system/postgres_installation.h"

namespace tunefleet::client {
namespace {

struct Finding {
  std::string name;
  bool ok = false;
  std::string detail;
};

// `examine` returns what it found, or throws what is wrong.
Finding Examine(const std::string& name, const std::function<std::string()>& examine) {
  try {
    return {name, true, examine()};
  } catch (const std::runtime_error& error) {
    return {name, false, error.what()};
  }
}

std::vector<Finding> ExamineLocalServer() {
  std::vector<Finding> findings;
  for (const char* name : {"tunefleet-server", "tunefleet-agent", "tunefleet-worker"}) {
    findings.push_back(Examine(name, [name] { return FindSiblingProgram(name).string(); }));
  }
  findings.push_back(Examine("postgresql", [] { return FindPostgres(std::nullopt).string(); }));
  findings.push_back(Examine("home", [] {
    const LocalServer server(TunefleetHome());
    server.folder().Make();
    return fmt::format("{} (the local server is {})", server.folder().home().string(),
                       server.State() ? "running" : "not running");
  }));
  return findings;
}

// `takes_jobs` is set if this user can submit there.
Finding ExamineServer(Context& context, bool& takes_jobs) {
  return Examine("server", [&] {
    try {
      const auto agents = TuningClient(context.Connect()).ListAgents();
      takes_jobs = true;
      return fmt::format("{} answers, and has {}", context.server,
                         Counted(std::ssize(agents), "agent"));
    } catch (const Error& error) {
      if (error.code() != Error::Code::kPermissionDenied) throw;
      return context.server + " answers, and knows the token, whose role submits no jobs";
    }
  });
}

Json DiagnosisJson(bool ok, const Discovery& found, const std::vector<Finding>& findings) {
  Json devices = Json::List();
  for (const Device& device : found.devices) devices.Add(DeviceJson(ToProto(device)));
  Json missing = Json::List();
  for (const MissingBackend& backend : found.missing) {
    missing.Add(Json::Object()
                    .Set("backend", backend.backend)
                    .Set("reason", backend.reason)
                    .Set("remedy", backend.remedy));
  }
  Json checks = Json::List();
  for (const Finding& finding : findings) {
    checks.Add(Json::Object()
                   .Set("name", finding.name)
                   .Set("ok", finding.ok)
                   .Set("detail", finding.detail));
  }
  return Json::Object()
      .Set("ok", ok)
      .Set("version", std::string(Version()))
      .Set("devices", devices)
      .Set("missing", missing)
      .Set("checks", checks);
}

std::string DiagnosisText(const Discovery& found, const std::vector<Finding>& findings) {
  Table devices({"BACKEND", "DEVICE", "TOOLKIT", "ARCHITECTURE", "LANGUAGES"});
  for (const Device& device : found.devices) {
    devices.Add({device.backend, device.name, device.toolkit, device.architecture,
                 fmt::to_string(fmt::join(device.languages, ", "))});
  }
  std::string text = found.devices.empty()
                         ? "This machine has no usable device.\n"
                         : "Devices, in order of preference:\n" + devices.Render("  ");
  for (const MissingBackend& backend : found.missing) {
    text += fmt::format("\nNo {} device:\n{}{}", backend.backend, Indented(backend.reason, "  "),
                        Indented(backend.remedy, "  "));
  }
  Table checks({"", "", ""});
  for (const Finding& finding : findings) {
    checks.Add({finding.ok ? "ok" : "FAILED", finding.name, finding.detail});
  }
  return fmt::format("{}\nTunefleet {}:\n{}", text, Version(), checks.Render("  "));
}

int RunDoctor(Context& context) {
  const Discovery found = DiscoverHere();
  std::vector<Finding> findings = ExamineLocalServer();
  bool can_tune = !found.devices.empty() && std::ranges::all_of(findings, &Finding::ok);
  if (!context.server.empty()) findings.push_back(ExamineServer(context, can_tune));
  if (context.json) {
    PrintJson(DiagnosisJson(can_tune, found, findings));
  } else {
    Print(DiagnosisText(found, findings));
  }
  return can_tune ? kExitDone : kExitFailed;
}

}  // namespace

void DeclareDoctor(Command& command, Context& context) {
  command.SetNotes("The exit status is 1 if neither this machine nor --server can tune anything.");
  command.OnRun([&context] { return RunDoctor(context); });
}

}  // namespace tunefleet::client
