#include "client/starter/from_t1.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/formats/job_file.h"
#include "client/formats/job_folder.h"
#include "client/starter/yaml_text.h"
#include "core/base/text.h"
#include "core/identity/kernel_hash.h"
#include "core/job/plan.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::starter {
namespace {

constexpr int kFewestValuesOfRange = 9;

std::string ValueInYaml(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? YamlString(*text) : ToText(value);
}

std::string MapInYaml(const ValueMap& values) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : FromProto(values)) {
    entries.push_back(Yaml(name) + ": " + ValueInYaml(value));
  }
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

// Empty unless they are many sizes in even steps.
std::string RangeInYaml(const google::protobuf::RepeatedPtrField<v1::Value>& values) {
  const auto is_size = [](const v1::Value& value) {
    return value.has_int_value() && value.int_value() >= 0 && value.int_value() < INT32_MAX;
  };
  if (values.size() < kFewestValuesOfRange || !std::ranges::all_of(values, is_size)) return "";
  const std::int64_t first = values[0].int_value();
  const std::int64_t step = values[1].int_value() - first;
  for (int i = 0; i < values.size(); ++i) {
    if (step <= 0 || values[i].int_value() != first + i * step) return "";
  }
  return fmt::format("\"range({}, {}, {})\"", first, values.rbegin()->int_value() + 1, step);
}

std::string ValuesInYaml(const v1::Parameter& parameter) {
  if (std::string range = RangeInYaml(parameter.values()); !range.empty()) return range;
  std::vector<std::string> items;
  for (const v1::Value& value : parameter.values()) items.push_back(ValueInYaml(FromProto(value)));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

// Writes the fields that the readers of T1 set, and no others.
class T1Writer {
 public:
  T1Writer(const client::JobFile& t1, const std::filesystem::path& job_file, ConvertedJob& result)
      : t1_(t1), job_(t1.job), job_file_(job_file), result_(result) {}

  void Write() {
    Add("# Made from the T1 file " + YamlString(t1_.path.filename()) + ".");
    AddKernel();
    AddSpace();
    AddLaunch();
    if (!job_.arguments().empty()) Add("arguments:");
    for (const v1::Argument& argument : job_.arguments()) AddArgument(argument);
    AddExpected();
    AddSearch();
  }

 private:
  void Add(const std::string& line) { result_.job.text += line + '\n'; }

  void AddList(const char* key, const auto& items) {
    if (!items.empty()) Add(fmt::format("  {}: {}", key, YamlList({items.begin(), items.end()})));
  }

  void AddKernel() {
    const v1::Kernel& kernel = job_.kernel();
    // The job's tree of sources starts so many folders above its one source.
    std::filesystem::path root = std::filesystem::weakly_canonical(t1_.kernel_file.parent_path());
    for (auto up = std::ranges::count(kernel.sources(0), '/'); up > 0; --up) {
      root = root.parent_path();
    }
    std::vector<std::string> include_dirs;
    for (const std::string& dir : kernel.include_dirs()) {
      include_dirs.push_back(PathInJob(dir.empty() ? root : root / dir, job_file_));
    }
    Add("kernel:");
    Add("  file: " + Yaml(PathInJob(t1_.kernel_file, job_file_)));
    Add("  entry: " + Yaml(kernel.entry()));
    Add("  language: " + kernel.language());
    AddList("options", kernel.options());
    AddList("include_dirs", include_dirs);
  }

  void AddSpace() {
    Add(job_.parameters().empty() ? "parameters: {}" : "parameters:");
    for (const v1::Parameter& parameter : job_.parameters()) {
      result_.job.parameters.push_back(parameter.name());
      const std::string values = ValuesInYaml(parameter);
      Add(fmt::format(
          "  {}: {}", Yaml(parameter.name()),
          parameter.passing() == v1::PASSING_UNSPECIFIED
              ? values
              : fmt::format("{{values: {}, as: {}}}", values, ToWord(parameter.passing()))));
    }
    if (!job_.workloads().empty()) Add("workloads:");
    for (const v1::Workload& workload : job_.workloads())
      Add("  - " + MapInYaml(workload.values()));
    if (!job_.let().empty()) Add("let:");
    for (const v1::Definition& definition : job_.let()) {
      Add(fmt::format("  {}: {}", Yaml(definition.name()), Yaml(definition.expression())));
    }
    if (!job_.constraints().empty()) Add("constraints:");
    for (const std::string& constraint : job_.constraints()) Add("  - " + Yaml(constraint));
    if (!job_.baseline().empty()) Add("baseline: " + MapInYaml(job_.baseline()));
  }

  void AddLaunch() {
    const v1::Launch& launch = job_.launch();
    Add("launch:");
    AddList("block", launch.block());
    AddList("threads", launch.threads());
    AddList("grid", launch.grid());
    if (!launch.shared_bytes().empty()) Add("  shared_bytes: " + Yaml(launch.shared_bytes()));
  }

  // `written` starts at the T1 file's folder, and has its placeholders escaped already.
  [[nodiscard]] std::string DataPath(const std::string& written) const {
    const std::string folder = PathInJob(formats::JobFolder(t1_.path).path(), job_file_);
    const bool stays = folder == "." || written.starts_with('/') || written.starts_with("~/");
    return stays ? written : folder + '/' + written;
  }

  void AddArgument(const v1::Argument& argument) {
    std::string line = "  - {name: " + Yaml(argument.name());
    const auto add = [&line](const char* key, const std::string& text) {
      if (!text.empty()) line += fmt::format(", {}: {}", key, Yaml(text));
    };
    add("type", argument.type());
    add("value", argument.value());
    add("size", argument.size());
    if (!argument.file().empty()) add("file", DataPath(argument.file()));
    if (argument.access() != v1::ACCESS_UNSPECIFIED) add("access", ToWord(argument.access()));
    if (argument.memory() != v1::MEMORY_UNSPECIFIED) add("memory", ToWord(argument.memory()));
    add("symbol", argument.symbol());
    add("fill", argument.fill_expression());
    if (argument.has_fill_random()) {
      const v1::RandomFill& fill = argument.fill_random();
      const std::string range =
          fill.low().empty() ? "" : "random: " + YamlList({fill.low(), fill.high()}) + ", ";
      line += fmt::format(", fill: {{{}seed: {}}}", range, fill.seed());
    }
    if (argument.has_rtol()) line += fmt::format(", rtol: {}", argument.rtol());
    if (argument.has_atol()) line += fmt::format(", atol: {}", argument.atol());
    Add(line + '}');
  }

  void AddExpected() {
    const auto& expected = job_.verify().expected();
    if (!expected.empty()) Add("verify:\n  expected:");
    for (const auto& [name, written] : std::map(expected.begin(), expected.end())) {
      const auto data = std::ranges::find(job_.data(), written, &v1::DataFile::path);
      std::string path = DataPath(written);
      if (data != job_.data().end() && t1_.computed_blobs.contains(data->digest())) {
        std::filesystem::path file = job_file_;
        file.replace_extension(name + ".bin");
        result_.data_files[file] = t1_.computed_blobs.at(data->digest());
        path = PathInJob(file, job_file_);
      }
      Add(fmt::format("    {}: {}", Yaml(name), Yaml(path)));
    }
  }

  void AddSearch() {
    const v1::Search& search = job_.search();
    Add("search:");
    if (!search.strategy().empty()) Add("  strategy: " + search.strategy());
    if (!search.options().empty()) Add("  options: " + MapInYaml(search.options()));
    if (search.has_max_trials()) Add(fmt::format("  max_trials: {}", search.max_trials()));
    if (search.has_max_time()) {
      const std::chrono::duration<double> time = FromProto(search.max_time());
      Add(fmt::format("  max_time: {}s", time.count()));
    }
    if (search.level() != v1::LEVEL_UNSPECIFIED) Add("  level: " + ToWord(search.level()));
    if (search.seed() != 0) Add(fmt::format("  seed: {}", search.seed()));
  }

  const client::JobFile& t1_;
  const v1::Job& job_;
  const std::filesystem::path& job_file_;
  ConvertedJob& result_;
};

}  // namespace

ConvertedJob ConvertT1(const std::filesystem::path& t1_file,
                       const std::filesystem::path& job_file) {
  const client::JobFile t1 = client::ReadJobFile(t1_file);
  if (t1.kernel_file.empty()) {
    throw BadInput(t1_file.string() + " is a job file already; `tunectl check` takes it");
  }
  ConvertedJob result;
  result.job.language = t1.job.kernel().language();
  result.job.entry = t1.job.kernel().entry();
  for (const Warning& warning : t1.warnings) result.job.notes.push_back(warning.text);
  try {
    Plan(t1.job).CheckWithoutDevice();
  } catch (const Error& error) {
    result.job.is_complete = false;
    result.job.notes.emplace_back(error.what());
    result.job.text = "# TODO: " + YamlString(error.what()) + '\n';
  }
  T1Writer(t1, job_file, result).Write();
  // An option such as -include names a path that is part of the hash.
  if (KernelHash(client::ParseJobFile(result.job.text, job_file, client::JobFileMode::kHash).job) !=
      KernelHash(t1.job)) {
    throw BadInput(fmt::format("{}: as {} it would be another kernel; write it beside the T1 file",
                               t1_file.string(), job_file.string()));
  }
  return result;
}

}  // namespace tunefleet::starter
