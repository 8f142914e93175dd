#include "client/recordings/ktt_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"

namespace tunefleet::client {
namespace {

// With T4's word for each.
constexpr auto kKttStatuses = std::to_array<std::pair<std::string_view, const char*>>({
    {"Ok", "correct"},
    {"CompilationFailed", "compile"},
    {"ComputationFailed", "runtime"},
    {"DeviceLimitsExceeded", "runtime"},
    {"ValidationFailed", "correctness"},
});

RecordJson KttConfig(const RecordJson& result, const std::string& place) {
  const RecordJson& pairs = MemberOrNull(result, "Configuration");
  if (!pairs.is_array() || pairs.empty()) {
    throw BadInput(fmt::format(R"({} has no "Configuration" with a list of values)", place));
  }
  RecordJson config = RecordJson::object();
  for (const RecordJson& pair : pairs) {
    const std::string name = RecordedText(MemberOrNull(pair, "Name"));
    const RecordJson& value = MemberOrNull(pair, "Value");
    if (name.empty() || value.is_null() || !config.emplace(name, RecordJson(value)).second) {
      throw BadInput(
          fmt::format(R"(each value of {} needs a "Name" of its own and a "Value")", place));
    }
  }
  return config;
}

// Of several kernel functions, the counters would have the same names.
RecordJson KttMeasurements(const RecordJson& result, const RecordJson& only_function) {
  RecordJson measurements = RecordJson::array();
  const auto add = [&](const RecordJson& name, const RecordJson& value) {
    measurements.push_back({{"name", name}, {"value", value}});
  };
  add("time", MemberOrNull(result, "TotalDuration"));
  for (const char* name : {"PowerUsage", "EnergyConsumption"}) {
    add(name, MemberOrNull(only_function, name));
  }
  for (const RecordJson& counter :
       MemberOrNull(MemberOrNull(only_function, "ProfilingData"), "Counters")) {
    add(MemberOrNull(counter, "Name"), MemberOrNull(counter, "Value"));
  }
  return measurements;
}

}  // namespace

void KttReader::Add(const RecordJson& result) {
  const std::string place = fmt::format("result {}", ++count_);
  RecordJson t4 = {{"configuration", KttConfig(result, place)}};

  const std::string kernel = RecordedText(MemberOrNull(result, "KernelName"));
  if (kernel_.empty()) kernel_ = kernel;
  if (!kernel.empty() && kernel != kernel_) {
    throw BadInput(fmt::format(R"({} is of the kernel "{}", and the first is of "{}"; )"
                               "save each kernel's results to a file of its own",
                               place, kernel, kernel_));
  }
  const RecordJson& functions = MemberOrNull(result, "ComputationResults");
  const RecordJson only =
      functions.is_array() && functions.size() == 1 ? functions[0] : RecordJson();
  if (function_.empty()) function_ = RecordedText(MemberOrNull(only, "KernelFunction"));

  const std::string status = RecordedText(MemberOrNull(result, "Status"));
  const auto* known = std::ranges::find(kKttStatuses, status, [](auto each) { return each.first; });
  if (known == kKttStatuses.end()) {
    throw BadInput(fmt::format(R"({} has the "Status" "{:.60}", not one of KTT's, such as "Ok")",
                               place, status));
  }
  t4["invalidity"] = known->second;
  if (status != "Ok") t4[std::string(kOwnKey)]["message"] = status;
  t4["times"]["compilation"] = MemberOrNull(result, "CompilationOverhead");
  if (status == "Ok") {
    t4["times"]["runtimes"] = RecordJson::array({MemberOrNull(result, "TotalDuration")});
    t4["measurements"] = KttMeasurements(result, only);
  }
  t4_.Add(t4);
}

Recording KttReader::Finish(const RecordJson& header) && {
  const RecordJson& metadata = MemberOrNull(header, "Metadata");
  if (!TimeUnitOf(metadata, R"(its "Metadata")")) {
    throw BadInput(R"(its "Metadata" has no "TimeUnit", so its times could be in any)");
  }
  Recording recording = std::move(std::move(t4_).Finish({{"metadata", metadata}}).front());
  recording.device_name = RecordedText(MemberOrNull(metadata, "Device"));
  recording.toolkit = RecordedText(MemberOrNull(metadata, "Platform"));
  recording.kernel_name = function_.empty() ? kernel_ : function_;
  const auto time = RecordedTimestamp(MemberOrNull(metadata, "Timestamp"));
  for (RecordedTrial& trial : recording.trials) trial.finish_time = time;
  return recording;
}

}  // namespace tunefleet::client
