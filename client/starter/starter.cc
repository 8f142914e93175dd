#include "client/starter/starter.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "client/formats/job_folder.h"
#include "client/formats/scalars.h"
#include "client/formats/text_encoding.h"
#include "client/starter/argument_guess.h"
#include "client/starter/device_code.h"
#include "client/starter/fortran_sketch.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/job/limits.h"
#include "core/language/language.h"
#include "platform/system/file.h"

namespace tunefleet::starter {
namespace {

namespace fs = std::filesystem;

std::string LanguageFor(const Request& request, const std::string& text) {
  std::string language = formats::LowerCase(request.language);
  if (language == "cpp" || language == "cxx") return "c++";
  if (language.empty()) language = LanguageOfPath(request.source.string());
  if (request.language.empty() && (language.empty() || language.starts_with('c'))) {
    // CUDA and OpenCL also come in files that are named as C's are.
    std::string code;
    for (const Tokens& line : TokenizeLines(text)) code += TextOf(line) + ' ';
    const std::string_view told = LanguageOfSource(code);
    if (!told.empty() && language != "cuda") language = told;
  }
  if (!LanguageNamed(language).name.empty()) return language;
  throw BadInput(fmt::format("{}; give --language with one of {}",
                             language.empty() ? "cannot tell its language" : "unknown language",
                             fmt::join(LanguageNames(), ", ")));
}

std::string OriginText(const Knob& knob) {
  switch (knob.origin) {
    case Knob::Origin::kUndefined:
      return "the source uses it, and does not define it";
    case Knob::Origin::kDefault:
      return fmt::format("the source's default is {}", knob.given.value_or(0));
    case Knob::Origin::kTemplate:
      return "a template parameter";
    case Knob::Origin::kArgument:
      return "an argument";
    default:
      return "";
  }
}

class JobDrafter {
 public:
  // `copy` is the code, if the job cannot name the source's file.
  JobDrafter(const Request& request, Study& study, std::string copy = {})
      : request_(request), study_(study), copy_(std::move(copy)) {}

  FirstJob Draft() && {
    const LaunchGuess launch = GuessLaunch(study_);
    ArgumentGuess arguments = GuessArguments(study_, launch);
    job_.notes = std::move(arguments.problems);
    job_.language = study_.language;
    job_.other_entries = study_.other_entries;
    lines_.push_back(
        {"",
         "A first job for this kernel. Check each GUESS, or you tune another problem than yours."});
    AddKernel();
    AddParameters();
    AddProblem();
    const std::vector<std::string> constraints = GuessConstraints(study_, launch);
    if (!constraints.empty()) lines_.push_back({"constraints:"});
    for (const std::string& constraint : constraints)
      lines_.push_back({"  - " + YamlText(constraint)});
    AddBaseline();
    if (!study_.is_host()) AddLaunch(launch, arguments.shared_bytes);
    if (!arguments.lines.empty()) {
      lines_.push_back(
          {"arguments:", "Inputs are random. GUESS: each size and access, by the code's indexing"});
      lines_.insert(lines_.end(), arguments.lines.begin(), arguments.lines.end());
    }
    if (study_.is_host() && Mentions(study_.kernel.head, {"float"})) {
      lines_.push_back({"# measure: {timer: returned}", "if what it returns is its time, in ms"});
    }
    job_.text = RenderJob(lines_);
    return std::move(job_);
  }

 private:
  [[nodiscard]] std::string PathInJob(const fs::path& path) const {
    // A link to the kernel stays a link, but `..` has to mean what it does to the system.
    const fs::path absolute = fs::absolute(path);
    const fs::path real = fs::weakly_canonical(absolute.parent_path()) / absolute.filename();
    const fs::path folder = fs::weakly_canonical(fs::absolute(request_.job_folder / "."));
    const std::string text = real.lexically_normal().lexically_relative(folder).string();
    if (!IsCleanText(text)) throw BadInput("a job file cannot name a path that is not UTF-8");
    return formats::EscapePlaceholders(text);
  }

  void AddKernel() {
    std::vector<std::string> arguments;
    for (const Variable& parameter : study_.kernel.template_parameters) {
      const std::string cast = IsEnumeration(parameter) ? '(' + TextOf(parameter.type) + ')' : "";
      arguments.push_back(cast + NameInJob(parameter.name));
    }
    job_.entry = study_.kernel.scope + study_.kernel.name;
    if (!arguments.empty()) job_.entry += fmt::format("<{}>", fmt::join(arguments, ", "));
    lines_.push_back({"kernel:"});
    if (copy_.empty()) lines_.push_back({"  file: " + YamlText(PathInJob(request_.source))});
    const bool is_guess = request_.entry.empty() && !job_.other_entries.empty();
    lines_.push_back({"  entry: " + YamlText(job_.entry),
                      is_guess ? fmt::format("GUESS: the source also has {}",
                                             fmt::join(job_.other_entries, ", "))
                               : ""});
    if (!copy_.empty() || LanguageOfPath(request_.source.string()) != job_.language) {
      lines_.push_back({"  language: " + job_.language});
    }
    tunes_options_ = study_.is_host() &&
                     std::ranges::count(study_.knobs, Knob::Role::kParameter, &Knob::role) == 0;
    std::vector<std::string> options = study_.options;
    if (tunes_options_) options.insert(options.end(), {"-{optimization}", "-{unrolling}"});
    if (!options.empty()) {
      lines_.push_back({"  options: " + YamlList(options),
                        study_.options.empty() ? "" : "GUESS: what the source needs to compile"});
    }
    std::vector<std::string> dirs;
    for (const fs::path& dir : request_.include_dirs) dirs.push_back(PathInJob(dir));
    const std::string own_dir = fs::path(PathInJob(request_.source)).parent_path().string();
    if (!copy_.empty() && !own_dir.empty()) dirs.push_back(own_dir);
    if (!dirs.empty()) lines_.push_back({"  include_dirs: " + YamlList(dirs)});
    for (const std::string& header : study_.source.missing_headers) {
      job_.notes.push_back(fmt::format(
          "the header \"{}\" was not found; if it is yours, give its folder with --include-dir",
          header));
    }
    if (!copy_.empty()) AddDeviceCode();
  }

  void AddDeviceCode() {
    job_.notes.emplace_back(
        "NVRTC compiles no host code, so the job holds a copy of the device code; to tune the "
        "file itself, put its host code inside `#ifndef __CUDACC_RTC__`");
    lines_.push_back(
        {"  source: |2", "A copy, without the host code: later edits of the file do not count"});
    std::istringstream text(copy_);
    for (std::string line; std::getline(text, line);) {
      lines_.push_back({line.empty() ? "" : "    " + line});
    }
  }

  void AddParameters() {
    lines_.push_back({"parameters:"});
    for (const Knob& knob : study_.knobs) {
      if (knob.role != Knob::Role::kParameter) continue;
      job_.parameters.push_back(knob.name);
      std::string values = fmt::format("[{}]", fmt::join(knob.values, ", "));
      if (!knob.is_compiled_in()) values = fmt::format("{{values: {}, as: none}}", values);
      const std::string origin = OriginText(knob);
      const char* separator = knob.purpose.empty() || origin.empty() ? "" : "; ";
      lines_.push_back({fmt::format("  {}: {}", YamlText(knob.name), values),
                        fmt::format("GUESS: {}{}{}", knob.purpose, separator, origin)});
    }
    if (tunes_options_) {
      job_.parameters = {"optimization", "unrolling"};
      lines_.push_back({"  optimization: {values: [O2, O3], as: none}",
                        "GUESS: the source has no macro to tune"});
      lines_.push_back({"  unrolling: {values: [fno-unroll-loops, funroll-loops], as: none}"});
    }
    if (job_.parameters.empty()) lines_.back().text = "parameters: {}";
    for (const Knob& knob : study_.knobs) {
      if (knob.origin != Knob::Origin::kFixed || !IsTuned(knob.kind)) continue;
      job_.notes.push_back(fmt::format(
          "{0} looks tunable, but the source fixes it at {1}; put its #define inside `#ifndef {0}` "
          "and run init again",
          knob.name, knob.value));
      lines_.push_back({"", job_.notes.back() + '.'});
    }
  }

  void AddProblem() {
    std::vector<JobLine> compiled;
    std::vector<JobLine> passed;
    for (const std::string& name : study_.type_names) {
      const ElementType type = study_.types.Find(Tokens{{name}}).value_or(SourceType{}).element;
      compiled.push_back({fmt::format("  {}: [{}]", YamlText(NameInJob(name)), SourceNameOf(type)),
                          "GUESS: the type"});
    }
    for (const Knob& knob : study_.knobs) {
      if (knob.role != Knob::Role::kSize && knob.role != Knob::Role::kSetting) continue;
      (knob.is_compiled_in() ? compiled : passed)
          .push_back({fmt::format("  {}: [{}]", YamlText(knob.name), knob.value),
                      knob.given ? "the source's default" : "GUESS"});
    }
    if (!compiled.empty()) lines_.push_back({"specialize:", "Your problem, as it is compiled in"});
    lines_.insert(lines_.end(), compiled.begin(), compiled.end());
    if (!passed.empty())
      lines_.push_back({"workloads:", "Your problem; each value gets its own winner"});
    lines_.insert(lines_.end(), passed.begin(), passed.end());
  }

  void AddBaseline() {
    std::vector<std::string> entries;
    for (const Knob& knob : study_.knobs) {
      if (knob.role != Knob::Role::kParameter) continue;
      entries.push_back(fmt::format("{}: {}", YamlText(knob.name), knob.value));
    }
    if (entries.empty()) return;
    lines_.push_back({fmt::format("baseline: {{{}}}", fmt::join(entries, ", ")),
                      "Every config must give this one's outputs"});
  }

  void AddLaunch(const LaunchGuess& launch, const std::string& shared_bytes) {
    const bool counts_threads = std::ranges::all_of(
        launch.axes, [](const AxisGuess& axis) { return axis.per_block == axis.block; });
    std::vector<std::string> block;
    std::vector<std::string> cover;
    for (const AxisGuess& axis : launch.axes) {
      block.push_back(axis.block.Text(/*rounds_up=*/false));
      const std::optional<Polynomial> blocks = axis.extent.Over(axis.per_block);
      if (counts_threads || !blocks || blocks->term_count() == 1) {
        cover.push_back((counts_threads ? axis.extent : blocks.value_or(1)).Text());
      } else {
        cover.push_back(fmt::format("ceil_div({}, {})", axis.extent.Text(), axis.per_block.Text()));
      }
    }
    lines_.push_back({"launch:", "GUESS: by how the code uses its thread and block indices"});
    lines_.push_back({"  block: " + YamlList(block)});
    lines_.push_back({(counts_threads ? "  threads: " : "  grid: ") + YamlList(cover),
                      counts_threads ? "in all, rounded up to whole blocks" : "in blocks"});
    if (!shared_bytes.empty()) lines_.push_back({"  shared_bytes: " + YamlText(shared_bytes)});
  }

  const Request& request_;
  Study& study_;
  std::string copy_;
  FirstJob job_;
  std::vector<JobLine> lines_;
  bool tunes_options_ = false;
};

}  // namespace

FirstJob DraftJob(const Request& request) {
  const std::string bytes = ReadFile(request.source, kMaxSourceBytes);
  try {
    for (const fs::path& dir : request.include_dirs) {
      if (!formats::IsFolder(dir)) throw BadInput(dir.string() + " is not a folder of headers");
    }
    const std::string text = formats::DecodeSource(bytes);
    const std::string language = LanguageFor(request, text);
    const std::string extension = formats::LowerCase(request.source.extension().string());
    const bool is_fixed_form = extension == ".f" || extension == ".for" || extension == ".f77";
    const PreprocessorSetup setup = {fs::absolute(request.source).parent_path(),
                                     request.include_dirs, language};
    Study study(language == "fortran" ? SketchOfFortran(text, is_fixed_form) : text, setup,
                request.entry);
    const std::string device_code =
        language == "cuda" ? DeviceCodeOf(text, study.source, study.outline) : "";
    if (device_code.empty()) return JobDrafter(request, study).Draft();
    Study device_study(device_code, setup, request.entry);
    return JobDrafter(request, device_study, device_code).Draft();
  } catch (const Error& error) {
    throw BadInput(fmt::format("{}: {}", request.source.string(), error.what()));
  }
}

}  // namespace tunefleet::starter
