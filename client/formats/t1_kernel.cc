#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "client/formats/code_sections.h"
#include "client/formats/t1.h"
#include "core/identity/placeholders.h"
#include "core/job/checks.h"
#include "core/job/macro_scan.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

struct T1Axis {
  std::string_view key;
  std::string_view suffix;
  std::string_view usual_block;  // Kernel Tuner's.
};

constexpr auto kT1Axes =
    std::to_array<T1Axis>({{"X", "_x", "256"}, {"Y", "_y", "1"}, {"Z", "_z", "1"}});

// Kernel Tuner looks in all three places.
std::string PathOfKernelFile(const Field& field, const JobFolder& folder, client::JobFile& file) {
  std::string path = field.AsText();
  std::ranges::replace(path, '\\', '/');
  std::error_code error;
  for (const std::string& place :
       {path, "../" + path, std::filesystem::absolute(path, error).string()}) {
    file.kernel_file = folder.LocateExact(place);
    if (IsRegularFile(file.kernel_file)) return EscapePlaceholders(place);
  }
  throw LineError(field.line(), folder.DescribeMissing(path));
}

std::string ReadT1Entry(const Field& kernel) {
  std::vector<std::string> types;
  if (const auto field = kernel.Find("KernelTypeNames")) {
    for (const Field& item : field->Items()) types.push_back(item.AsText());
  }
  const std::string name = kernel.Get("KernelName").AsText();
  return types.empty() ? name : fmt::format("{}<{}>", name, fmt::join(types, ", "));
}

// By way of a job file's `kernel`, so that sources and the headers of an -I are gathered alike.
void ReadT1Code(const T1Reading& t1, const JobFolder& folder) {
  const Field language = t1.kernel.Get("Language");
  if (language.AsWord() == "vulkan" || language.AsWord() == "hypertuner") {
    language.Refuse(language.AsText() + " kernels cannot be tuned here; CUDA, HIP and OpenCL can");
  }
  Document document;
  const auto add = [&](std::string text, const Field& origin) {
    document.AddScalar(Node::Kind::kQuoted, std::move(text), origin.line());
  };
  const auto add_key = [&](std::string key, std::string text, const Field& origin) {
    add(std::move(key), origin);
    add(std::move(text), origin);
  };
  document.Open(Node::Kind::kMap, t1.kernel.line());
  add("kernel", t1.kernel);
  document.Open(Node::Kind::kMap, t1.kernel.line());
  const Field file = t1.kernel.Get("KernelFile");
  add_key("file", PathOfKernelFile(file, folder, t1.file), file);
  add_key("entry", ReadT1Entry(t1.kernel), t1.kernel.Get("KernelName"));
  add_key("language", language.AsText(), language);
  if (const auto options = t1.kernel.Find("CompilerOptions")) {
    add("options", *options);
    document.Open(Node::Kind::kList, options->line());
    for (const Field& item : options->Items()) {
      std::istringstream words(item.AsText());
      for (std::string word; words >> word;) add(EscapePlaceholders(word), item);
    }
    document.Close();
  }
  document.Close();
  const Field root(*document.Close(), t1.file.lines);
  *t1.job.mutable_kernel() = ReadKernel(root.Get("kernel"), &folder);
}

void ChooseT1Passing(const T1Reading& t1) {
  const bool is_kernel_tuners = t1.problem_size().has_value();
  const std::vector<Field> items =
      t1.root.Get("ConfigurationSpace").Get("TuningParameters").Items();
  for (std::size_t i = 0; v1::Parameter & parameter : *t1.job.mutable_parameters()) {
    const std::string& name = parameter.name();
    // Both tuners define a macro also for a name that the entry point has.
    if (!is_kernel_tuners || name.find("loop_unroll_factor") == std::string::npos) {
      parameter.set_passing(v1::PASSING_MACRO);
    }
    if (is_kernel_tuners &&
        (name == "nvml_pwr_limit" || name == "nvml_gr_clock" || name == "nvml_mem_clock")) {
      parameter.set_passing(v1::PASSING_DEVICE_SETTING);
    }
    // KTT converts the values to their type, and Kernel Tuner takes them as they are written.
    const std::optional<Field> type = items[i++].Find("Type");
    if (is_kernel_tuners || !type || (type->AsWord() != "float" && type->AsWord() != "double")) {
      continue;
    }
    for (v1::Value& value : *parameter.mutable_values()) {
      if (const auto number = AsNumber(FromProto(value))) value = ToProto(Value(*number));
    }
  }
}

std::string T1Extent(const std::optional<Field>& sizes, const T1Axis& axis) {
  const std::optional<Field> field = sizes ? sizes->Find(axis.key) : std::nullopt;
  return field ? field->AsExpression() : "1";
}

void ReadKttLaunch(const T1Reading& t1) {
  const Field global = t1.kernel.Get("GlobalSize");
  const Field local = t1.kernel.Get("LocalSize");
  bool counts_threads = !t1.is_cuda();
  if (const auto type = t1.kernel.Find("GlobalSizeType")) {
    counts_threads = type->AsWord() == "opencl";
    if (!counts_threads && type->AsWord() != "cuda" && type->AsWord() != "vulkan") {
      type->RefuseAsNot("OpenCL, for threads, or CUDA, for blocks");
    }
  }
  local.StandFor("launch.block");
  global.StandFor(counts_threads ? "launch.threads" : "launch.grid");
  v1::Launch& launch = *t1.job.mutable_launch();
  for (const T1Axis& axis : kT1Axes) {
    launch.add_block(T1Extent(local, axis));
    *(counts_threads ? launch.add_threads() : launch.add_grid()) = T1Extent(global, axis);
  }
}

// A number becomes a workload value, so that each size has a best of its own.
std::string ReadProblemExtent(const Field& item, const T1Axis& axis, const T1Reading& t1) {
  std::string name = fmt::format("problem_size{}", axis.suffix);
  if (!item.is_plain() || t1.HasParameter(name)) return fmt::format("int({})", item.AsExpression());
  if (t1.job.workloads().empty()) t1.job.add_workloads();
  (*t1.job.mutable_workloads(0)->mutable_values())[name] = ToProto(Value(item.AsInteger()));
  return name;
}

// Empty if the file gives none.
std::string ReadGridDivisor(const T1Reading& t1, const T1Axis& axis) {
  const std::optional<Field> field = t1.kernel.Find(fmt::format("GridDiv{}", axis.key));
  if (!field) return "";
  std::vector<std::string> factors;
  for (const Field& item : field->Items()) {
    const std::string text = item.AsExpression();
    factors.push_back(WordLength(text) == text.size() ? text : fmt::format("int({})", text));
  }
  return fmt::format("{}", fmt::join(factors, " * "));
}

// Only if the sources name it: an option is part of the kernel's hash, and one that varies keeps
// configs from sharing a compilation.
bool DefineIfNamed(const T1Reading& t1, std::string_view name, std::string_view value) {
  bool is_named = false;
  for (const v1::SourceFile& file : t1.job.kernel().files()) {
    ForEachWord(file.content(), [&](std::string_view word) { is_named |= word == name; });
  }
  if (!is_named || t1.HasParameter(name)) return false;
  t1.job.mutable_kernel()->add_options(fmt::format("-D{}={}", name, value));
  return true;
}

void WarnOfKernelTunersBlock(const T1Reading& t1) {
  const std::optional<Field> local = t1.kernel.Find("LocalSize");
  const auto& block = t1.job.launch().block();
  bool differs = false;
  for (int i = 0; const T1Axis& axis : kT1Axes) differs |= T1Extent(local, axis) != block[i++];
  if (!local || !differs) return;
  t1.Warn(*local, fmt::format("with a ProblemSize it has no effect, as in Kernel Tuner; the block "
                              "is {}, by the parameters block_size_x, _y and _z or their defaults",
                              fmt::join(block, " x ")));
}

void ReadKernelTunerLaunch(const T1Reading& t1, const Field& problem_size) {
  const std::vector<Field> extents = problem_size.Items(kT1Axes.size());
  problem_size.StandFor("launch");
  problem_size.StandFor("let");
  v1::Launch& launch = *t1.job.mutable_launch();
  std::vector<std::string> tuned_block;
  DefineIfNamed(t1, kKernelTunerMacro, "1");
  for (std::size_t i = 0; i < kT1Axes.size(); ++i) {
    const T1Axis& axis = kT1Axes[i];
    const std::string block_name = fmt::format("block_size{}", axis.suffix);
    const bool is_tuned = t1.HasParameter(block_name);
    if (is_tuned) tuned_block.push_back(block_name);
    const std::string block = is_tuned ? block_name : std::string(axis.usual_block);
    launch.add_block(block);
    DefineIfNamed(t1, block_name, block);

    const std::string divisor = ReadGridDivisor(t1, axis);
    if (divisor.empty() && !is_tuned && i == 0) {
      t1.Warn(problem_size,
              "with neither block_size_x nor GridDivX it counts threads here, in blocks of 256; if "
              "it counts blocks, as Kernel Tuner would take it, add \"GridDivX\": [\"1\"]");
    }
    const std::string grid =
        i >= extents.size()
            ? "1"
            : fmt::format("ceil_div({}, {})", ReadProblemExtent(extents[i], axis, t1),
                          divisor.empty() ? block : divisor);
    launch.add_grid(grid);
    const std::string grid_name = fmt::format("grid_size{}", axis.suffix);
    if (DefineIfNamed(t1, grid_name, '{' + grid_name + '}')) {
      v1::Definition& definition = *t1.job.add_let();
      definition.set_name(grid_name);
      definition.set_expression(grid);
    }
  }
  // Kernel Tuner leaves these out by itself.
  if (!tuned_block.empty()) {
    t1.job.add_constraints(fmt::format("{} <= device.max_threads", fmt::join(tuned_block, " * ")));
  }
  WarnOfKernelTunersBlock(t1);
}

}  // namespace

void ReadT1Kernel(const T1Reading& t1, const JobFolder& folder) {
  ReadT1Code(t1, folder);
  ChooseT1Passing(t1);
  t1.kernel.StandFor("launch");
  if (const auto problem_size = t1.problem_size()) {
    ReadKernelTunerLaunch(t1, *problem_size);
  } else {
    ReadKttLaunch(t1);
  }
  const std::optional<Field> shared = t1.kernel.Find("SharedMemory");
  if (!shared || shared->AsExpression() == "0") return;
  if (t1.is_cuda()) {
    shared->StandFor("launch.shared_bytes");
    t1.job.mutable_launch()->set_shared_bytes(shared->AsExpression());
  } else {
    t1.Warn(*shared, "it is CUDA's; OpenCL takes an argument whose MemoryType is Local");
  }
}

}  // namespace tunefleet::formats
