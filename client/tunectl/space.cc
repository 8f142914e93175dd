#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "client/display/phrases.h"
#include "client/display/table.h"
#include "client/formats/job_file.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/job_warnings.h"
#include "client/tunectl/subcommands.h"
#include "client/tunectl/this_machine.h"
#include "core/job/first_space.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kValuesWidth = 60;

// The device here that would tune the job, if its space may depend on that.
std::optional<Device> DeviceThatShapes(const v1::Job& job) {
  const auto names_device = [](const std::string& text) {
    return text.find("device") != std::string::npos;
  };
  if (std::ranges::none_of(job.constraints(), names_device) &&
      std::ranges::none_of(job.let(), names_device, &v1::Definition::expression)) {
    return std::nullopt;
  }
  const std::string& language = job.kernel().language();
  for (const Device& device : DiscoverHere({.language = language}).devices) {
    if (!language.empty() || device.kind == DeviceKind::kGpu) return device;
  }
  return std::nullopt;
}

Json SpaceJson(const FirstSpace& first) {
  Json parameters = Json::Object();
  for (const Parameter& parameter : first.space.parameters()) {
    Json values = Json::List();
    for (const Value& value : parameter.values) values.Add(Json::Of(value));
    parameters.Set(parameter.name, values);
  }
  return Json::Object()
      .Set("cartesian", Json::Digits(first.space.CartesianCountText()))
      .Set("valid", Json::Digits(first.space.ValidCountText()))
      .Set("workload", Json::Of(first.workload))
      .Set("parameters", parameters);
}

std::string SpaceText(const FirstSpace& first) {
  Table table({"PARAMETER", ">COUNT", "VALUES"});
  for (const Parameter& parameter : first.space.parameters()) {
    std::string values;
    for (const Value& value : parameter.values) {
      if (values.size() <= kValuesWidth) values += (values.empty() ? "" : ", ") + ToText(value);
    }
    table.Add(
        {parameter.name, std::to_string(parameter.values.size()), OneLine(values, kValuesWidth)});
  }
  return fmt::format("{} of {} configs satisfy the constraints{}.\n\n{}",
                     first.space.ValidCountText(), first.space.CartesianCountText(),
                     first.workload.empty() ? "" : " for " + ValuesText(first.workload),
                     table.Render());
}

int RunSpace(const std::string& job, const Context& context) {
  const JobFile file = ReadJobFile(FindJobFile(job), JobFileMode::kSpace);
  RemarkOnWarnings(file, file.warnings);
  const std::optional<Device> device = DeviceThatShapes(file.job);
  try {
    const FirstSpace first = FirstSpaceOf(file.job, device ? device->limits : TypicalGpuLimits());
    if (first.reads_limits) {
      Remark(fmt::format("The device limits are those of {}.",
                         device ? device->name : "a typical GPU, an NVIDIA A100"));
    }
    if (context.json) {
      PrintJson(SpaceJson(first));
    } else {
      Print(SpaceText(first));
    }
  } catch (const Error& error) {
    throw file.Locate(error);
  }
  return kExitDone;
}

}  // namespace

void DeclareSpace(Command& command, Context& context) {
  const auto job = std::make_shared<std::string>();
  command.Positional("JOB", *job,
                     "A job file or a T1 file; it needs only parameters and constraints");
  command.SetNotes("The counts are for the job's first workload.");
  command.OnRun([job, &context] { return RunSpace(*job, context); });
}

}  // namespace tunefleet::client
