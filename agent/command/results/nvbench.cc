#include <algorithm>
#include <cstring>
#include <optional>

#include "agent/command/results/formats.h"
#include "core/base/error.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kMaxSampleFileBytes = std::size_t{256} << 20;

// The summaries that become metrics, and what they are multiplied by.
struct NvbenchMetric {
  std::string_view tag;
  const char* name;
  double scale;
};
constexpr NvbenchMetric kNvbenchMetrics[] = {
    {"nv/cold/bw/item_rate", "items_per_second", 1},
    {"nv/cold/bw/global/bytes_per_second", "bytes_per_second", 1},
    {"nv/cold/bw/global/utilization", "bandwidth_utilization", 1},
    {"nv/cold/time/gpu/stdev/relative", "noise", 1},
    {"nv/batch/time/gpu/mean", "batch_time_ms", 1e3},
};

// NVBench writes numbers as strings.
std::string SummaryField(const nlohmann::json& summary, std::string_view name) {
  for (const nlohmann::json& field : Member(summary, "data")) {
    if (field.at("name").get<std::string>() == name) return Spelling(field.at("value"));
  }
  return {};
}

std::optional<double> SummaryValue(const nlohmann::json& summary) {
  return AsNumber(ValueFromText(SummaryField(summary, "value")));
}

// Seconds, as little-endian float32.
std::vector<double> ReadSampleFile(const nlohmann::json& summary, const ResultSource& source) {
  const std::string name = SummaryField(summary, "filename");
  const auto folder = std::ranges::find_if(source.folders, [&](const std::filesystem::path& each) {
    std::error_code missing;
    return std::filesystem::is_regular_file(each / name, missing);
  });
  if (folder == source.folders.end()) throw BadInput("there is no sample file " + name);
  std::error_code error;
  const std::filesystem::path way =
      std::filesystem::relative(*folder / name, source.folders.front(), error);
  if (error || way.empty() || *way.begin() == "..") {
    throw BadInput("the sample file " + name + " lies outside the job's folder");
  }
  const std::string bytes = ReadFile(*folder / name, kMaxSampleFileBytes);
  const std::string count = SummaryField(summary, "size");
  if (std::to_string(bytes.size() / sizeof(float)) != count) {
    throw BadInput("the sample file " + name + " does not hold its " + count + " samples");
  }
  std::vector<double> samples_ms(bytes.size() / sizeof(float));
  for (std::size_t i = 0; i < samples_ms.size(); ++i) {
    float seconds = 0;
    std::memcpy(&seconds, &bytes[i * sizeof seconds], sizeof seconds);
    samples_ms[i] = seconds * 1e3;
  }
  return samples_ms;
}

void ReadSummaries(const nlohmann::json& state, const ResultSource& source, ProgramResult& result) {
  std::optional<double> mean_s;
  for (const nlohmann::json& summary : Member(state, "summaries")) {
    const auto tag = summary.at("tag").get<std::string>();
    if (tag.starts_with("nv/json/bin:") && tag.ends_with("/sample_times")) {
      result.samples_ms = ReadSampleFile(summary, source);
    } else if (tag == "nv/cold/time/gpu/mean" || tag == "nv/cpu_only/time/cpu/mean" ||
               (tag == "nv/batch/time/gpu/mean" && !mean_s)) {
      mean_s = SummaryValue(summary);
    }
    for (const NvbenchMetric& metric : kNvbenchMetrics) {
      const std::optional<double> value = tag == metric.tag ? SummaryValue(summary) : std::nullopt;
      if (value) result.metrics[metric.name] = *value * metric.scale;
    }
  }
  if (result.samples_ms.empty() && mean_s) result.samples_ms = {*mean_s * 1e3};
}

// A type axis says "F32" in the state, and "float" only in the benchmark's list of axes.
void ReadAxes(const nlohmann::json& benchmark, const nlohmann::json& state, ProgramResult& result) {
  for (const nlohmann::json& given : Member(state, "axis_values")) {
    const auto full_name = given.at("name").get<std::string>();
    const std::string name = full_name.substr(0, full_name.find('{'));  // CCCL: "Elements{io}".
    result.axes.emplace(name, Spelling(given.at("value")));
    for (const nlohmann::json& axis : Member(benchmark, "axes")) {
      if (axis.at("name") != given.at("name") || Member(axis, "type") != "type") continue;
      for (const nlohmann::json& type : Member(axis, "values")) {
        if (Member(type, "input_string") != given.at("value")) continue;
        result.axes.emplace(name, type.value("description", ""));
      }
    }
  }
}

}  // namespace

std::vector<ProgramResult> ReadNvbench(const nlohmann::json& document, const ResultSource& source) {
  std::vector<ProgramResult> results;
  for (const nlohmann::json& benchmark : document.at("benchmarks")) {
    const nlohmann::json& states = Member(benchmark, "states");
    for (const nlohmann::json& state : states) {
      // A program sees one card, which is its first.
      if (Member(state, "device") != Member(states.front(), "device")) continue;
      ProgramResult& result = results.emplace_back();
      result.family = benchmark.at("name").get<std::string>();
      result.name = result.family + " " + state.value("name", "");
      ReadAxes(benchmark, state, result);
      if (state.value("is_skipped", false)) {
        result.state = ProgramResult::State::kSkipped;
        result.message = state.value("skip_reason", "");
      } else {
        ReadSummaries(state, source, result);
      }
    }
  }
  return results;
}

}  // namespace tunefleet::agent
