#include "client/starter/job_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "client/formats/scalars.h"
#include "client/starter/yaml_text.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace tunefleet::starter {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kJobColumns = 100;
constexpr std::int64_t kMostListedNumbers = 64;

struct JobWriter {
  void Add(const std::string& line, const std::string& comment = "") {
    const std::string indent = line.substr(0, line.find_first_not_of(' '));
    job.text += comment.empty() ? line + '\n'
                : line.size() + comment.size() + 4 <= kJobColumns
                    ? fmt::format("{}  # {}\n", line, comment)
                    : fmt::format("{}# {}\n{}\n", indent, comment, line);
  }

  void AddKernel(std::string_view compiler, bool tunes_options) {
    job.entry = study.kernel.scope + study.kernel.name;
    if (!study.template_arguments.empty()) {
      job.entry += fmt::format("<{}>", fmt::join(study.template_arguments, ", "));
    }
    Add("kernel:\n  file: " + Yaml(PathInJob(request.source, request.job_file)));
    const bool is_guess = request.entry.empty() && !job.other_entries.empty();
    Add("  entry: " + Yaml(job.entry), is_guess ? "GUESS: the source has other kernels" : "");
    if (LanguageOfPath(request.source.string()) != job.language) Add("  language: " + job.language);
    if (!compiler.empty())
      Add(fmt::format("  compiler: {}", compiler), "NVRTC does not take this source");
    Tokens options = request.options;
    options.insert(options.end(), study.options.begin(), study.options.end());
    if (tunes_options) options.insert(options.end(), {"-{optimization}", "-{unrolling}"});
    if (!options.empty()) {
      Add("  options: " + YamlList(options),
          study.options.empty() ? "" : "GUESS: what the source needs to compile");
    }
    Tokens dirs;
    for (const fs::path& dir : request.include_dirs)
      dirs.push_back(PathInJob(dir, request.job_file));
    if (!dirs.empty()) Add("  include_dirs: " + YamlList(dirs));
  }

  // Returns the baseline's entries.
  Tokens AddParameters(bool tunes_options) {
    Tokens baseline;
    const bool has_any = std::ranges::count(study.knobs, Knob::kParameter, &Knob::role) > 0;
    Add(has_any || tunes_options ? "parameters:" : "parameters: {}");
    for (const Knob& knob : study.knobs) {
      if (knob.origin == Knob::kFixed && knob.meaning.is_tuned()) {
        job.notes.push_back(fmt::format(
            "{0} looks tunable, but is fixed; put it inside `#ifndef {0}` and run init again",
            knob.name));
        Add("  # " + job.notes.back());
      }
      if (knob.role != Knob::kParameter) continue;
      job.parameters.push_back(knob.name);
      baseline.push_back(fmt::format("{}: {}", Yaml(knob.name), knob.value));
      const std::string values = fmt::format("[{}]", fmt::join(knob.values, ", "));
      Add(fmt::format("  {}: {}", Yaml(knob.name),
                      knob.is_compiled_in() ? values : "{values: " + values + ", as: none}"),
          knob.origin == Knob::kInvented ? "GUESS: threads in a block"
          : knob.given ? fmt::format("GUESS: the source's default is {}", *knob.given)
                       : "GUESS: the source gives it no value");
    }
    if (tunes_options) {
      job.parameters = {"optimization", "unrolling"};
      Add("  optimization: {values: [O2, O3], as: none}", "GUESS: the source has no macro to tune");
      Add("  unrolling: {values: [fno-unroll-loops, funroll-loops], as: none}");
    }
    return baseline;
  }

  void AddProblem(bool compiled_in, const std::string& key, const std::string& comment) {
    std::vector<std::pair<std::string, std::string>> lines;
    for (const auto& [name, type] : study.types) {
      if (!compiled_in) break;
      lines.emplace_back(
          fmt::format("{}: [{}]", Yaml(name), type),
          type.empty() ? "TODO: the type, as the host code has it" : "GUESS: the type");
      if (type.empty()) job.notes.push_back("the source does not spell out the type " + name);
      job.is_complete &= !type.empty();
    }
    for (const Knob& knob : study.knobs) {
      if ((knob.role != Knob::kSize && knob.role != Knob::kSetting) ||
          knob.is_compiled_in() != compiled_in)
        continue;
      lines.emplace_back(fmt::format("{}: [{}]", Yaml(knob.name), knob.value),
                         knob.given ? "the source's default" : "GUESS");
    }
    if (!lines.empty()) Add(key, comment);
    for (const auto& [line, mark] : lines) Add("  " + line, mark);
  }

  void AddLaunch() {
    const auto found = study.attributes.find("__cluster_dims__");
    const auto cluster =
        found == study.attributes.end() ? std::vector<Polynomial>() : found->second;
    const bool counts_threads =
        cluster.empty() && std::ranges::all_of(study.axes, [&](const Axis& axis) {
          return axis.per_block == axis.block;
        });
    Tokens block;
    Tokens cover;
    for (std::size_t i = 0; i < kAxes; ++i) {
      const Axis& axis = study.axes[i];
      const Polynomial together = i < cluster.size() && cluster[i] != 0 ? cluster[i] : 1;
      const Polynomial step = counts_threads ? 1 : axis.per_block * together;
      const std::optional<Polynomial> steps = axis.extent.Over(step);
      block.push_back(axis.block.Text(/*rounds_up=*/false));
      cover.push_back(steps && (steps->term_count() == 1 || step == 1)
                          ? steps->Text()
                          : fmt::format("ceil_div({}, {})", axis.extent.Text(), step.Text()));
      if (together != 1) cover.back() += fmt::format(" * ({})", together.Text());
    }
    for (; block.size() > 1 && block.back() == "1" && cover.back() == "1"; cover.pop_back())
      block.pop_back();
    Add("launch:", std::ranges::any_of(study.axes, &Axis::has_blocks)
                       ? "GUESS: by how the code uses its thread and block indices"
                       : "GUESS: no block index was seen, so give the grid if it has one");
    Add("  block: " + YamlList(block));
    Add((counts_threads ? "  threads: " : "  grid: ") + YamlList(cover),
        counts_threads ? "in all, rounded up to whole blocks" : "in blocks");
    if (!study.buffers.contains(kDynamicShared)) return;
    const Polynomial shared = SizeOf(study, kDynamicShared, 1);
    Add("  shared_bytes: " + Yaml(shared.Text()),
        study.NamesAny(shared, Knob::kParameter) ? "" : "GUESS: other configs may need more");
  }

  // What a job needs to know of the argument, and the source does not tell.
  [[nodiscard]] static std::string_view Missing(const Slot& slot) {
    const auto has_pointer = [](const Slot& field) { return field.is_buffer; };
    const double lanes =
        slot.type.bytes.ValueAt({}) / static_cast<double>(BytesOf(slot.type.element));
    if (slot.type.kind == Type::kTensorMap) {
      return "is a tensor map; give it as the host code encodes it, with `memory: tensor_map`";
    }
    if (slot.variable.stars > 1 || slot.type.kind == Type::kPointer ||
        (slot.is_buffer && std::ranges::any_of(slot.fields, has_pointer))) {
      return "points to pointers; pass one flat buffer";
    }
    if (slot.variable.is_reference)
      return "is a reference; give it a `value`, or a `size` if it is written";
    if (slot.is_buffer ? slot.type.kind != Type::kUnknown
        : !slot.fields.empty() && slot.variable.extents.empty()
            ? true
            : slot.type.kind == Type::kNumbers && lanes >= 1 && lanes <= kMostListedNumbers) {
      return {};
    }
    return "has a type that could not be followed; give its `type` or its `fields`";
  }

  void AddArgument(const Slot& slot, const std::string& indent) {
    const Variable& variable = slot.variable;
    std::string name = variable.name;
    while (!names.insert(name).second) name += '_';
    const std::string start = fmt::format("{}- {{name: {}", indent, Yaml(name));
    const std::string spelled = TextOf(Unqualified(variable.type));
    const std::string type =
        study.types.contains(spelled) ? spelled : std::string(NameOf(slot.type.element));
    const auto unit = static_cast<double>(BytesOf(slot.type.element));
    if (IsAnyOf(spelled, "cudaTextureObject_t hipTextureObject_t image*") && !slot.is_buffer &&
        !Mentions(variable.type, "write_only __write_only")) {
      return AddTexture(start, spelled);
    }
    if (const std::string_view missing = Missing(slot); !missing.empty()) {
      job.notes.push_back(fmt::format("the argument {} {}", slot.path, missing));
      job.is_complete = false;
      return Add(start + '}', fmt::format("TODO: it {}", missing));
    }
    if (Mentions(variable.type, "__constant__")) {
      const bool is_array = slot.is_buffer && !study.buffers.at(slot.path).ends.empty();
      const Polynomial size = is_array ? study.buffers.at(slot.path).ends.front() : slot.type.bytes;
      return Add(fmt::format("{}, type: {}, size: {}, symbol: {}}}", start, type,
                             Yaml((size * (1 / unit)).Text()), Yaml(variable.name)));
    }
    if (slot.is_buffer)
      return AddBuffer(slot, start + ", type: " + type, SizeOf(study, slot.path, unit));
    if (!slot.fields.empty() && variable.extents.empty()) {
      Add(fmt::format("{0}- name: {1}\n{0}  fields:", indent, Yaml(name)));
      for (const Slot& field : slot.fields) AddArgument(field, indent + "    ");
      return;
    }
    const Knob* knob = study.FindKnob(slot.knob);
    if (knob != nullptr && knob->role != Knob::kNone) {
      return Add(fmt::format("{}, type: {}, value: {}}}", start, type, Yaml(knob->name)));
    }
    const auto lanes = static_cast<std::size_t>(study.Typical(slot.type.bytes) / unit);
    const Tokens numbers(lanes * (IsComplex(slot.type.element) ? 2 : 1),
                         IsInteger(slot.type.element) ? "1" : "0.5");
    Add(fmt::format("{}, type: {}{}, value: {}}}", start, type,
                    lanes > 1 && variable.extents.empty() ? fmt::format("x{}", lanes) : "",
                    numbers.size() == 1 ? numbers[0] : YamlList(numbers)),
        "GUESS: the value");
  }

  void AddTexture(const std::string& start, const std::string& spelled) {
    const auto has = [&](const std::string& n) {
      return spelled == "image" + n + "d_t" || study.reached.contains("tex" + n + 'D');
    };
    Tokens shape = {study.Points().Text()};
    if (has("2") || has("3")) shape = {study.axes[0].extent.Text(), study.axes[1].extent.Text()};
    if (has("3")) shape.push_back(study.axes[2].extent.Text());
    Add(fmt::format("{}, type: float32, size: {}, memory: texture, shape: {}}}", start,
                    Yaml(fmt::format("({})", fmt::join(shape, ") * ("))), YamlList(shape)),
        "GUESS: the type and the shape");
  }

  // A buffer is an input only if it is const or all that is done with it was seen. If that is wrong
  // the job fails, where an output that is left out of the comparison would let a wrong config win.
  void AddBuffer(const Slot& slot, std::string line, const Polynomial& size) {
    const BufferUse& use = study.buffers.at(slot.path);
    const bool is_output =
        use.is_written && !Mentions(slot.variable.type, "const __constant constant");
    std::string comment = use.is_lost ? "GUESS: its indices could not be followed" : "";
    line += ", size: " + Yaml(size.Text());
    if (use.is_shared) {
      line += ", memory: local";
    } else if (is_output) {
      line += use.reads == 0 && !use.is_added_to ? ", access: write" : ", access: read_write";
      if (study.NamesAny(size, Knob::kParameter)) {
        line += ", compare: sum";
        comment = "GUESS: these are partial sums, since each block writes its own";
      }
    }
    const bool is_opaque = slot.type.kind == Type::kClass && !use.is_shared && use.reads != 0;
    if (is_opaque) comment = "GUESS: a struct, as bytes; give real ones in a `file`";
    if (is_opaque || (use.is_added_to && use.reads == 0 && !use.is_shared)) line += ", fill: 0";
    Add(line + '}', comment);
  }

  const Study& study;
  const Request& request;
  FirstJob& job;
  std::set<std::string> names = {};
};

}  // namespace

void WriteJob(const Study& study, const Request& request, std::string_view compiler,
              FirstJob& job) {
  JobWriter writer{study, request, job};
  const bool is_host = study.language.is_host();
  const bool tunes_options =
      is_host && std::ranges::count(study.knobs, Knob::kParameter, &Knob::role) == 0;
  writer.Add(
      "# A first job for this kernel. Check each GUESS, or you tune another problem than yours.");
  writer.AddKernel(compiler, tunes_options);
  const Tokens baseline = writer.AddParameters(tunes_options);
  writer.AddProblem(/*compiled_in=*/true, "specialize:", "Your problem, as it is compiled in");
  writer.AddProblem(/*compiled_in=*/false,
                    "workloads:", "Your problem; each value gets its own winner");
  if (!study.constraints.empty()) writer.Add("constraints:");
  for (const std::string& constraint : study.constraints) writer.Add("  - " + Yaml(constraint));
  if (!baseline.empty()) {
    writer.Add(fmt::format("baseline: {{{}}}", fmt::join(baseline, ", ")),
               "Every config must give this one's outputs");
  }
  if (!is_host) writer.AddLaunch();
  if (!compiler.empty())
    writer.Add("measure: {compile_timeout: 10m}", "Large libraries take minutes");
  if (study.slots.empty()) return;
  writer.Add("arguments:",
             "Inputs are random. GUESS: each size and access, by the code's indexing");
  for (const Slot& slot : study.slots) writer.AddArgument(slot, "  ");
  if (is_host && At(Unqualified(study.kernel.head), 0) == "float") {
    writer.Add("# measure: {timer: returned}", "if what it returns is its time, in ms");
  }
}

}  // namespace tunefleet::starter
