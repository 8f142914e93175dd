#include "client/starter/starter.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/formats/job_file.h"
#include "client/formats/job_folder.h"
#include "client/formats/scalars.h"
#include "client/formats/text_encoding.h"
#include "client/starter/fortran_sketch.h"
#include "client/starter/job_text.h"
#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/job/limits.h"
#include "core/language/language.h"
#include "platform/system/file.h"

namespace tunefleet::starter {
namespace {

constexpr int kMostProbes = 8;
constexpr std::size_t kMostErrorBytes = 1500;

const Language& LanguageFor(const Request& request, const std::string& text) {
  const Language* language =
      &LanguageNamed(request.language.empty() ? LanguageOfPath(request.source.string())
                                              : LanguageOfWord(request.language));
  if (request.language.empty() &&
      (language->name.empty() || (language->is_host() && !language->is_fortran()))) {
    std::string code;  // Kernels also come in files that are named as C's are.
    for (const Tokens& line : TokenizeLines(text)) code += TextOf(line) + ' ';
    if (!LanguageOfSource(code).empty()) language = &LanguageNamed(LanguageOfSource(code));
    if (code.find("hip / hip_runtime") != std::string::npos) language = &LanguageNamed("hip");
  }
  if (language->is_jit) {
    throw BadInput(
        "a Triton kernel needs no job file: use tunefleet.triton.autotune in place of "
        "triton.autotune. docs/triton.md also shows how to write one");
  }
  if (!language->name.empty()) return *language;
  throw BadInput(
      fmt::format("{}; give --language with one of {}",
                  request.language.empty() ? "cannot tell its language" : "unknown language",
                  fmt::join(LanguageNames(), ", ")));
}

// What the compiler defines, and the user's -D.
std::string Definitions(const Language& language, const Request& request) {
  std::string text =
      language.syntax == Language::Syntax::kCxx ? "#define __cplusplus 201703\n" : "";
  if (language.name == "hip") text += "#define __HIPCC__ 1\n#define __HIPCC_RTC__ 1\n";
  if (language.name == "opencl") text += "#define __OPENCL_VERSION__ 120\n#define cl_khr_fp64 1\n";
  if (language.name == "cuda") {
    text += "#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n#define __CUDA_ARCH__ 900\n";
  }
  for (const std::string& option : request.options) {
    const std::size_t equals = std::min(option.find('='), option.size());
    if (!option.starts_with("-D")) continue;
    text += fmt::format("#define {} {}\n", option.substr(2, equals - 2),
                        equals < option.size() ? option.substr(equals + 1) : "1");
  }
  return text;
}

class Drafter {
 public:
  Drafter(const Request& request, const std::string& text)
      : request_(request), language_(LanguageFor(request, text)), questions_(language_) {
    if (language_.is_fortran()) {
      const std::string extension = formats::LowerCase(request.source.extension().string());
      sketch_ = SketchOfFortran(text, IsAnyOf(extension, ".f .for .ftn .f77"));
    }
    std::vector<std::filesystem::path> folders = request.include_dirs;
    folders.insert(folders.begin(), std::filesystem::absolute(request.source).parent_path());
    source_ = Preprocess(
        Definitions(language_, request) + (language_.is_fortran() ? sketch_.code : text), folders);
    if (At(source_.code, 0) == "R" && At(source_.code, 1).starts_with('"')) {
      throw BadInput(
          "it is a C++ raw string; give a copy without the lines that open and close it");
    }
    outline_ = OutlineOf(source_.code);
    ChooseKernel(text);
    ChooseToolkit();
  }

  // NVRTC is much the quicker, and nvcc takes more.
  FirstJob Draft() {
    FirstJob job = DraftWithCompiler();
    if (job.passes_check || !job.is_complete || !TurnToNvcc()) return job;
    FirstJob other = DraftWithCompiler();
    return other.passes_check ? other : job;
  }

 private:
  bool TurnToNvcc() {
    if (language_.name != "cuda" || !compiler_.empty()) return false;
    compiler_ = "nvcc";
    questions_.undefined.clear();
    return true;
  }

  // The study's questions go to the compiler, whose answers make a better study, until it has none.
  FirstJob DraftWithCompiler() {
    FirstJob job;
    try {
      std::string asked_with;
      for (int probes = 0;; ++probes) {
        const Study study = Write(job, /*has_compiler=*/true);
        if (std::ranges::any_of(study.types, [](auto& type) { return type.second.empty(); })) break;
        const std::string setup =
            fmt::format("{} {} {} {}", compiler_, study.options.size(), study.types.size(),
                        std::ranges::count(study.knobs, Knob::kUndefined, &Knob::origin));
        if (std::exchange(asked_with, setup) != setup) questions_.Reopen();
        if (probes == kMostProbes ||
            (probes > 0 && questions_.open.empty() && !AskDoubled(study, job)))
          break;
        if (probes == 0 || !questions_.open.empty()) Ask(study, job);
      }
    } catch (const Error& error) {
      if (job.text.empty()) throw;
      Write(job, /*has_compiler=*/false);
      job.notes.push_back(
          fmt::format("the job was drafted without a compiler, and not checked: {}", error.what()));
      return job;
    }
    if (job.is_complete) Check(job);
    return job;
  }

  // The likeliest comes first: one of the file's own that has a buffer and that no other calls.
  void ChooseKernel(const std::string& text) {
    const bool is_host = language_.is_host();
    std::multimap<std::tuple<bool, bool, bool>, const Function*> kernels;
    for (const Function& one : outline_.functions) {
      const bool is_own = language_.is_fortran() || text.find(one.name) != std::string::npos;
      const char* keywords = language_.has_local_arguments ? "__kernel kernel" : "__global__";
      if (is_host ? one.name == "main" || !is_own : !Mentions(one.head, keywords)) continue;
      const bool is_called =
          is_host && std::ranges::any_of(outline_.functions, [&](const Function& other) {
            return other.name != "main" && &other != &one &&
                   std::ranges::count(other.body, one.name) > 0;
          });
      kernels.emplace(std::tuple(!is_own, is_host && !Mentions(one.head, "* ["), is_called), &one);
    }
    const std::string wanted =
        language_.is_fortran() ? formats::LowerCase(request_.entry) : request_.entry;
    for (const auto& [rank, one] : kernels) {
      if (kernel_ == nullptr &&
          (wanted.empty() || wanted == one->scope + one->name || wanted == one->name)) {
        kernel_ = one;
      } else if (!is_host || (Mentions(one->head, "* [") && !Mentions(one->head, "static"))) {
        blank_.other_entries.push_back(one->scope + one->name);
      }
    }
    if (kernel_ != nullptr) return;
    if (kernels.empty()) {
      throw BadInput(is_host
                         ? "it defines no function but main"
                         : fmt::format("it defines no {} function",
                                       language_.has_local_arguments ? "__kernel" : "__global__"));
    }
    const std::string advice = DidYouMean(wanted, blank_.other_entries);
    throw BadInput(fmt::format(
        "it has no kernel \"{}\"{}", request_.entry,
        advice.empty() ? fmt::format("; it has {}", fmt::join(blank_.other_entries, ", "))
                       : advice));
  }

  void ChooseToolkit() {
    blank_.language = language_.name;
    blank_.architecture = request_.architecture;
    if (language_.name != "cuda") return;
    const bool has_main = std::ranges::count(outline_.functions, "main", &Function::name) > 0;
    if (has_main || std::ranges::count(source_.code, "<<<") > 0) TurnToNvcc();
    const std::string needed = Mentions(source_.code, "\"tcgen05.*")                ? "sm_100a"
                               : Mentions(source_.code, "\"wgmma.* \"setmaxnreg.*") ? "sm_90a"
                               : Mentions(source_.code, "__cluster_dims__ this_cluster CUtensorMap")
                                   ? "sm_90"
                                   : "";
    if (needed.ends_with('a')) options_ = {"-arch=" + needed};
    if (blank_.architecture.empty()) blank_.architecture = needed.substr(0, needed.find('a'));
  }

  Study Write(FirstJob& job, bool has_compiler) {
    Study study = {.language = language_,
                   .source = source_,
                   .outline = outline_,
                   .kernel = *kernel_,
                   .questions = questions_,
                   .options = options_};
    ReadSignature(study, has_compiler);
    FollowIndices(study);
    GuessLaunch(study);
    FirstJob written = blank_;
    WriteJob(study, request_, compiler_, written);
    job = written;
    return study;
  }

  // Compiles the draft's kernel with the open questions, and gives the log. `doubled` may be null.
  std::string Probe(const Study& study, const FirstJob& draft, const Knob* doubled) {
    std::string yaml = draft.text.substr(0, draft.text.find("\nparameters:"));
    yaml +=
        "\nverify: false\nmeasure: {compile_timeout: 10m}\nparameters:\n"
        "  optimization: {values: [w], as: none}\n  unrolling: {values: [w], as: none}\n";
    for (const auto& [name, type] : study.types)
      yaml += fmt::format("  \"{}\": [{}]\n", name, type);
    for (const Knob& knob : study.knobs) {
      if (!knob.is_compiled_in() || knob.origin == Knob::kFixed) continue;
      yaml += fmt::format("  \"{}\": [{}]\n", knob.name, knob.value * (&knob == doubled ? 2 : 1));
    }
    if (!language_.is_host()) yaml += "launch: {block: [1], grid: [1]}\n";
    v1::Job job = client::ParseJobFile(yaml, request_.job_file).job;
    job.mutable_kernel()->add_options("-w");  // Warnings would crowd the answers out of the log.
    const auto file = std::ranges::find_if(*job.mutable_kernel()->mutable_files(), [&](auto& one) {
      return formats::EscapePlaceholders(one.path()) == job.kernel().sources(0);
    });
    std::string& code = *file->mutable_content();
    if (language_.is_fortran()) {
      std::size_t at = 0;
      for (std::size_t line = 0; line < sketch_.last_lines[kernel_->name]; ++line)
        at = code.find('\n', at) + 1;
      code.insert(at, questions_.Statements());
    } else {
      code += questions_.Prelude() + ProbeFunction(study, doubled);
    }
    return request_.compile(job, draft.architecture);
  }

  // It has the kernel's scope, template parameters and parameters.
  [[nodiscard]] std::string ProbeFunction(const Study& study, const Knob* doubled) const {
    std::string text;
    for (std::size_t i = 0; i < study.template_arguments.size(); ++i) {
      const Variable& parameter = kernel_->template_parameters[i];
      const Knob* knob = study.FindKnob(parameter.name);
      const std::string value =
          knob != nullptr ? std::to_string(knob->value * (knob == doubled ? 2 : 1))
          : study.types.contains(parameter.name) ? study.types.at(parameter.name)
                                                 : study.template_arguments[i];
      text += fmt::format("{} {} = {};\n",
                          Mentions(parameter.type, "typename class") ? "using" : "constexpr auto",
                          parameter.name, value);
    }
    Tokens parameters;
    for (Variable one : kernel_->parameters) {
      std::erase(one.type, "__grid_constant__");
      parameters.push_back(TextOf(one.type) + ' ' + std::string(one.stars, '*') + one.name);
      for (const Tokens& extent : one.extents) parameters.back() += '[' + TextOf(extent) + ']';
    }
    text += fmt::format("TF_DEVICE void tf_probe({}) {{\n{}}}\n", fmt::join(parameters, ", "),
                        questions_.Statements());
    return language_.syntax == Language::Syntax::kC
               ? text
               : fmt::format("namespace {}tf_scope {{\n{}}}\n", kernel_->scope, text);
  }

  void Ask(const Study& study, const FirstJob& draft) {
    const std::string log = Probe(study, draft, nullptr);
    const bool needs_host = log.find("JIT mode") != std::string::npos ||
                            log.find("open source file") != std::string::npos;
    if (!needs_host || !TurnToNvcc()) questions_.Read(log);
  }

  // Finds the types that are as wide as a parameter says, once. False if there is none to ask for.
  bool AskDoubled(const Study& study, const FirstJob& draft) {
    const auto width = std::ranges::find_if(study.knobs, [](const Knob& knob) {
      return knob.role == Knob::kParameter && knob.is_compiled_in() &&
             knob.meaning.kind == Meaning::kWidth && knob.values.contains(2 * knob.value) &&
             knob.value > 0;
    });
    if (width == study.knobs.end() || std::exchange(has_doubled_, true)) return false;
    questions_.Reopen();
    questions_.ReadDoubled(Probe(study, draft, &*width), width->name, width->value);
    return true;
  }

  void Check(FirstJob& job) const {
    std::string errors;
    try {
      errors =
          request_.compile(client::ParseJobFile(job.text, request_.job_file).job, job.architecture);
    } catch (const Error& error) {
      errors = error.what();
    }
    job.passes_check = errors.empty();
    if (job.passes_check) return;
    job.text = "# TODO: this draft does not pass `tunectl check` yet.\n" + job.text;
    job.notes.push_back(
        "the draft does not pass `check` (if the compiler lacks a header or a flag, give "
        "--include-dir or --option):\n" +
        CleanText(errors, kMostErrorBytes));
  }

  const Request& request_;
  const Language& language_;
  Questions questions_;
  FortranSketch sketch_;
  Preprocessed source_;
  Outline outline_;
  const Function* kernel_ = nullptr;
  FirstJob blank_;  // What no answer changes.
  std::string compiler_;
  Tokens options_;
  bool has_doubled_ = false;
};

}  // namespace

FirstJob DraftJob(const Request& request) {
  const std::string bytes = ReadFile(request.source, kMaxSourceBytes);
  try {
    for (const std::filesystem::path& dir : request.include_dirs) {
      if (!formats::IsFolder(dir)) throw BadInput(dir.string() + " is not a folder of headers");
    }
    return Drafter(request, formats::DecodeSource(bytes)).Draft();
  } catch (const Error& error) {
    throw BadInput(fmt::format("{}: {}", request.source.string(), error.what()));
  }
}

}  // namespace tunefleet::starter
