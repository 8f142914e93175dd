#include "client/selftest/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/display/phrases.h"
#include "client/display/table.h"
#include "platform/flags/program.h"

namespace tunefleet::selftest {
namespace {

using client::Json;

bool HasPassed(const TestedDevice& tested) {
  return std::ranges::all_of(tested.checks, &Check::ok);
}

std::string TestedDeviceText(const TestedDevice& tested) {
  const Device& device = tested.device;
  std::string text = fmt::format("{}  {}\n  {}, {}, driver {}\n", LabelOf(device), device.name,
                                 device.architecture, device.toolkit, device.driver);
  for (const Check& check : tested.checks) {
    const std::size_t first_end = std::min(check.detail.find('\n'), check.detail.size());
    text += fmt::format("  {:<6}  {:<14} {:>5.1f} s  {}\n", check.ok ? "ok" : "FAILED", check.name,
                        check.time.count(), check.detail.substr(0, first_end));
    if (first_end < check.detail.size()) {
      text += client::Indented(check.detail.substr(first_end + 1), "          ");
    }
  }
  return text;
}

std::string VerdictText(const Findings& findings) {
  if (findings.ok()) {
    return fmt::format("PASSED on {} in {:.0f} s.",
                       client::Counted(std::ssize(findings.devices), "device"),
                       findings.time.count());
  }
  std::string failed;
  const auto add = [&](const std::string& name) { failed += (failed.empty() ? "" : ", ") + name; };
  for (const TestedDevice& tested : findings.devices) {
    if (!HasPassed(tested)) add(LabelOf(tested.device));
  }
  for (const AbsentBackend& backend : findings.absent) {
    if (backend.is_fault) add(backend.missing.backend);
  }
  return failed.empty() ? "FAILED: there is no device to test." : "FAILED on " + failed + ".";
}

Json TestedDeviceJson(const TestedDevice& tested) {
  Json checks = Json::List();
  for (const Check& check : tested.checks) {
    checks.Add(Json::Object()
                   .Set("name", check.name)
                   .Set("ok", check.ok)
                   .Set("seconds", check.time.count())
                   .Set("detail", Printable(check.detail)));
  }
  const Device& device = tested.device;
  return Json::Object()
      .Set("name", device.name)
      .Set("backend", device.backend)
      .Set("index", device.index)
      .Set("architecture", device.architecture)
      .Set("toolkit", device.toolkit)
      .Set("driver", device.driver)
      .Set("ok", HasPassed(tested))
      .Set("checks", checks);
}

}  // namespace

bool Findings::ok() const {
  return !devices.empty() && std::ranges::all_of(devices, HasPassed) &&
         std::ranges::none_of(absent, &AbsentBackend::is_fault);
}

std::string LabelOf(const Device& device) {
  return fmt::format("{}:{}", device.backend, device.index);
}

std::map<std::string, std::string> VariablesFor(const TestedDevice& tested) {
  if (!tested.is_shown_alone) return {};
  return {{"CUDA_VISIBLE_DEVICES", tested.device.uuid}};
}

std::string FindingsText(const Findings& findings) {
  client::Table machine({"", ""});
  for (const auto& [name, value] : findings.machine) machine.Add({name, value});
  std::string text = fmt::format("Tunefleet {} selftest\n{}", Version(), machine.Render("  "));
  for (const TestedDevice& tested : findings.devices) text += "\n" + TestedDeviceText(tested);
  for (const auto& [missing, is_fault] : findings.absent) {
    text += fmt::format("\n{}  {}\n{}", missing.backend,
                        is_fault ? "FAILED: it is there, and cannot be used" : "not tested",
                        client::Indented(missing.reason + "\n" + missing.remedy, "  "));
  }
  return fmt::format("{}\n{}\n", text, VerdictText(findings));
}

Json FindingsJson(const Findings& findings) {
  Json machine = Json::Object();
  for (const auto& [name, value] : findings.machine) machine.Set(name, Printable(value));
  Json devices = Json::List();
  for (const TestedDevice& tested : findings.devices) devices.Add(TestedDeviceJson(tested));
  Json absent = Json::List();
  for (const auto& [missing, is_fault] : findings.absent) {
    absent.Add(Json::Object()
                   .Set("backend", missing.backend)
                   .Set("ok", !is_fault)
                   .Set("reason", missing.reason)
                   .Set("remedy", missing.remedy));
  }
  return Json::Object()
      .Set("ok", findings.ok())
      .Set("version", std::string(Version()))
      .Set("seconds", findings.time.count())
      .Set("machine", machine)
      .Set("devices", devices)
      .Set("missing", absent);
}

}  // namespace tunefleet::selftest
