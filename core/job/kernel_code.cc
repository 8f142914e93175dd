#include "core/job/kernel_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/identity/include_walk.h"
#include "core/identity/placeholders.h"
#include "core/identity/python_source.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/language/language.h"

namespace tunefleet {
namespace {

using job_checks::ItemField;
using job_checks::Quoted;
using TextList = google::protobuf::RepeatedPtrField<std::string>;

void CheckTemplates(const TextList& texts, const std::string& field, const Problem& problem) {
  job_checks::RequireAtMost(texts.size(), kMaxListItems, "items in " + field, field);
  for (int i = 0; i < texts.size(); ++i) problem.RequireTemplate(texts[i], ItemField(field, i));
}

void CheckToolchain(const v1::Kernel& kernel, const std::string& field, const Problem& problem) {
  if (LanguageNamed(kernel.language()).name.empty()) {
    job_checks::RefuseUnknown("language", kernel.language(), LanguageNames(), field + ".language");
  }
  CheckTemplates(kernel.options(), field + ".options", problem);
  CheckTemplates(kernel.libraries(), field + ".libraries", problem);
  job_checks::RequireLine(kernel.compiler(), field + ".compiler");
  if (IsHostLanguage(kernel.language())) return;
  const std::vector<std::string_view>& others = LanguageNamed(kernel.language()).other_compilers;
  if (!kernel.compiler().empty() && std::ranges::count(others, kernel.compiler()) == 0) {
    throw BadInput(others.empty() ? kernel.language() + " has no choice of `compiler`"
                                  : fmt::format("leave `compiler` out for {}'s default, or name {}",
                                                kernel.language(), fmt::join(others, " or ")),
                   field + ".compiler");
  }
  if (!kernel.libraries().empty()) {
    throw BadInput("only host code has `libraries`", field + ".libraries");
  }
}

bool TreeMentions(const FileTree& tree, std::string_view symbol) {
  symbol.remove_prefix(symbol.rfind(':') + 1);
  return std::ranges::any_of(tree, [&](const auto& entry) {
    return entry.second.content.find(symbol) != std::string::npos;
  });
}

std::string LineDirective(std::string_view path) {
  std::string directive = "#line 1 \"";
  for (const char c : path) {
    if (c == '"' || c == '\\') directive += '\\';
    directive += c;
  }
  return directive + "\"\n";
}

void RefuseBuffersInStructs(const std::vector<std::size_t>& passed, const Problem& problem) {
  for (const std::size_t position : passed) {
    for (const std::size_t part : PartsOf(problem.arguments(), position)) {
      const FlatArgument& field = problem.arguments()[part];
      if (part == position || !IsBuffer(*field.given)) continue;
      field.Refuse("OpenCL cannot pass a buffer inside a struct; make it an argument", "");
    }
  }
}

void AddWhatJitSees(const ResolvedArgument& argument, RecordDigest& key) {
  key.Add("argument", argument.name);
  key.Add("type", NameOf(argument.type));
  key.Add("count", argument.count);
  if (argument.is_scalar()) key.Add("value", argument.contents_key);
  if (argument.same_as) key.Add("offset", argument.same_as->offset_bytes);
  if (!argument.tensor_map) return;
  key.AddEach("extent", argument.shape);
  key.AddEach("box", argument.tensor_map->box);
  key.AddEach("stride", argument.tensor_map->stride_bytes);
}

void AppendOnce(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

KernelCode::KernelCode(const v1::Job& job, const v1::Kernel& kernel, const Problem& problem,
                       std::string field)
    : job_(&job),
      kernel_(&kernel),
      field_(std::move(field)),
      tree_(ReadTree(kernel.files(), TreeContents::kNormalized, field_ + ".file")) {
  CheckToolchain(kernel, field_, problem);
  CheckPaths(problem);
}

KernelCode KernelCode::OfJob(const v1::Job& job, const Problem& problem) {
  KernelCode code(job, job.kernel(), problem, "kernel");
  for (const FlatArgument& argument : problem.arguments()) {
    code.has_symbol_.push_back(!argument.given->symbol().empty());
  }
  job_checks::RequireAtMost(job.steps().size(), kMaxListItems, "steps", "steps");
  if (job.steps().empty()) code.AddStep({}, "kernel", problem);
  for (const v1::Step& step : job.steps()) {
    code.AddStep(step, ItemField("steps", code.steps_.size()), problem);
  }
  code.KeepNeededPython();
  code.ChoosePassing();
  return code;
}

KernelCode KernelCode::OfReference(const v1::Job& job, const Problem& problem) {
  const v1::Reference& reference = job.verify().reference();
  KernelCode code(job, reference.kernel(), problem, "verify.reference");
  const std::string& language = reference.kernel().language();
  for (const FlatArgument& flat : problem.arguments()) {
    const v1::Argument& argument = *flat.given;
    code.has_symbol_.push_back(LanguageNamed(language).has_symbols && !argument.symbol().empty() &&
                               std::ranges::count(reference.arguments(), argument.name()) == 0 &&
                               TreeMentions(*code.tree_.files, argument.symbol()));
  }
  v1::Step step;
  *step.mutable_arguments() = reference.arguments();
  if (reference.has_launch()) {
    *step.mutable_launch() = reference.launch();
  } else if (!IsHostLanguage(language) && !job.has_launch() && !job.steps().empty()) {
    *step.mutable_launch() = job.steps(0).launch();
  }
  code.AddStep(std::move(step), code.field_, problem);
  code.KeepNeededPython();
  code.ChoosePassing();
  return code;
}

void KernelCode::CheckPaths(const Problem& problem) const {
  if (kernel_->sources().empty()) throw BadInput("a kernel needs a `file` or a `source`", field_);
  const auto check = [&](const TextList& paths, const std::string& key, bool are_files) {
    CheckTemplates(paths, field_ + key, problem);
    for (const std::string& path : paths) {
      if (are_files || !path.empty()) job_checks::RequireTreePath(path, field_ + key);
      const PathPattern pattern(path);
      const auto matches = [&](const auto& file) { return pattern.Matches(file.first); };
      if (are_files && std::ranges::none_of(*tree_.files, matches)) {
        throw BadInput(Quoted(path) + " is not among the job's files", field_ + key);
      }
    }
  };
  check(kernel_->sources(), ".file", true);
  check(kernel_->headers(), ".headers", true);
  check(kernel_->include_dirs(), ".include_dirs", false);
}

void KernelCode::AddStep(v1::Step step, const std::string& field, const Problem& problem) {
  const std::string entry_field = (step.entry().empty() ? field_ : field) + ".entry";
  if (step.entry().empty()) step.set_entry(kernel_->entry());
  if (step.entry().empty()) throw BadInput("`entry` must name the function to run", field);
  problem.RequireTemplate(step.entry(), entry_field);

  Step added = {.entry = step.entry(),
                .arguments = ArgumentsOf(step, problem, field + ".arguments")};
  const Language& language = LanguageNamed(kernel_->language());
  if (!language.has_pointers_in_structs) RefuseBuffersInStructs(added.arguments, problem);
  const std::string launch_field = step.has_launch() ? field + ".launch" : "launch";
  if (!IsHostLanguage(kernel_->language())) {
    added.given_launch = step.has_launch() ? step.launch() : job_->launch();
    added.launch.emplace(added.given_launch, language, problem.let(), launch_field);
    for (const Formula& formula : added.launch->Formulas()) {
      formula.expression().RequireNames(problem.names());
    }
  } else if (step.has_launch() || (job_->has_launch() && kernel_ == &job_->kernel())) {
    throw BadInput("host code is called, not launched: remove `launch`", launch_field);
  }
  steps_.push_back(std::move(added));
}

std::vector<std::size_t> KernelCode::ArgumentsOf(const v1::Step& step, const Problem& problem,
                                                 const std::string& field) const {
  const std::vector<FlatArgument>& arguments = problem.arguments();
  const auto hindrance = [&](std::size_t index) -> std::string_view {
    const v1::Argument& argument = *arguments[index].given;
    if (has_symbol_[index]) return "is copied to its symbol";
    if (argument.memory() == v1::MEMORY_LOCAL &&
        !LanguageNamed(kernel_->language()).has_local_arguments) {
      return "is local memory";
    }
    // A reference may ask for the buffer that the kernel gets only as a tensor map.
    const bool may_name_it = kernel_ != &job_->kernel() && !step.arguments().empty();
    return argument.not_passed() && !may_name_it ? "has `passed: false`" : "";
  };
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; step.arguments().empty() && index < arguments.size(); ++index) {
    if (!arguments[index].parent && hindrance(index).empty()) chosen.push_back(index);
  }
  job_checks::RequireAtMost(step.arguments().size(), kMaxListItems, "arguments", field);
  for (const std::string& name : step.arguments()) {
    chosen.push_back(FindArgument(arguments, name, field));
    if (const std::string_view cause = hindrance(chosen.back()); !cause.empty()) {
      throw BadInput(fmt::format("{} {}, so it cannot be passed here", Quoted(name), cause), field);
    }
  }
  return chosen;
}

// What the hash leaves out must not run.
void KernelCode::KeepNeededPython() {
  if (!LanguageNamed(kernel_->language()).is_python()) return;
  const std::string& entry = steps_.front().entry;
  if (steps_.size() > 1) throw BadInput("a Triton job has one launch", "steps");
  if (kernel_->sources().size() > 1 || !tree_.files->contains(kernel_->sources(0))) {
    throw BadInput("a Triton kernel has one `file`, which may import those beside it",
                   field_ + ".file");
  }
  if (WordLength(entry) != entry.size()) {
    throw BadInput(Quoted(entry) + " is not the name of a function", field_ + ".entry");
  }
  google::protobuf::RepeatedPtrField<v1::SourceFile> files;
  for (PythonModule& module : PythonModulesOf(*kernel_, entry)) {
    v1::SourceFile& file = *files.Add();
    file.set_path(std::move(module.path));
    file.set_content(std::move(module.text));
  }
  tree_ = ReadTree(files, TreeContents::kNormalized, field_ + ".file");
}

void KernelCode::ChoosePassing() {
  std::vector<std::string> entries;
  entries.reserve(steps_.size());
  for (const Step& step : steps_) entries.push_back(step.entry);
  passed_names_ = PassedNames(*job_, kernel_->language(), entries);
}

std::vector<ResolvedStep> KernelCode::ResolveSteps(const Bindings& bindings) const {
  std::vector<ResolvedStep> resolved;
  resolved.reserve(steps_.size());
  for (const Step& step : steps_) {
    resolved.push_back({.entry = ExpandEntry(step.entry, bindings),
                        .launch = step.launch ? step.launch->Resolve(bindings) : ResolvedLaunch{},
                        .arguments = step.arguments});
  }
  return resolved;
}

std::vector<std::string> KernelCode::SourcePaths(const Bindings& bindings) const {
  std::vector<std::string> paths;
  for (const std::string& source : kernel_->sources()) {
    paths.push_back(bindings.Expand(source));
    if (!tree_.files->contains(paths.back())) {
      throw BadInput("there is no source file " + Quoted(paths.back()), field_ + ".file");
    }
  }
  return paths;
}

void KernelCode::JoinSources(const Bindings& bindings, ResolvedBuild& build) const {
  build.source = DefinitionLines(passed_names_, build.language, bindings);
  // Else a message about a macro names a temporary file, and no two configs fail alike.
  if (!build.source.empty()) build.source.insert(0, LineDirective("parameters"));
  const std::vector<std::string> paths = SourcePaths(bindings);
  build.file_name = paths.front();
  for (const std::string& path : paths) {
    AppendOnce(build.include_dirs, FolderOf(path));
    build.source += LineDirective(path) + tree_.files->find(path)->second.content;
    // A last line without its end, or ending in a backslash, would swallow the next directive.
    if (!build.source.ends_with('\n')) build.source += '\n';
    if (build.source.ends_with("\\\n")) build.source += '\n';
    job_checks::RequireAtMost(build.source.size(), 2 * kMaxSourceBytes, "bytes of sources", field_);
  }
  if (LanguageNamed(build.language).unrolls_by_constants) {
    build.source = DropUnrollPragmas(std::move(build.source), passed_names_, bindings);
  }
}

ResolvedBuild KernelCode::ResolveBuild(const Bindings& bindings,
                                       const std::vector<ResolvedArgument>& arguments) const {
  ResolvedBuild build;
  build.files = tree_.files;
  build.files_key = tree_.key;
  build.language = kernel_->language();
  build.options = bindings.ExpandEach(kernel_->options());
  build.compiler = kernel_->compiler();
  build.libraries = bindings.ExpandEach(kernel_->libraries());
  for (const std::string& folder : bindings.ExpandEach(kernel_->include_dirs())) {
    if (!folder.empty()) job_checks::RequireTreePath(folder, field_ + ".include_dirs");
    AppendOnce(build.include_dirs, folder);
  }
  for (const Step& step : steps_) AppendOnce(build.entries, ExpandEntry(step.entry, bindings));
  for (int i = 0; i < job_->arguments().size(); ++i) {
    if (has_symbol_[i]) build.symbols.push_back(job_->arguments(i).symbol());
  }

  const Language& language = LanguageNamed(build.language);
  if (language.is_python()) {
    build.source = ToJsonText(PassedValues(passed_names_, bindings));
    build.file_name = kernel_->sources(0);
  } else {
    JoinSources(bindings, build);
  }

  RecordDigest key;
  key.Add("files", build.files_key);
  key.Add("language", build.language);
  key.Add("source", build.source);
  key.AddEach("include_dir", build.include_dirs);
  key.AddEach("option", build.options);
  key.AddEach("entry", build.entries);
  key.AddEach("symbol", build.symbols);
  key.Add("compiler", build.compiler);
  key.AddEach("library", build.libraries);
  if (language.is_jit) {
    for (const std::size_t at : steps_.front().arguments) AddWhatJitSees(arguments[at], key);
  }
  build.key = key.FinishHex();
  return build;
}

void KernelCode::AddToKey(const Bindings& bindings, RecordDigest& digest) const {
  for (const TextList* paths : {&kernel_->sources(), &kernel_->include_dirs()}) {
    for (const std::string& path : *paths) {
      const PathPattern pattern(path);
      if (!pattern.is_plain()) digest.Add("variant", bindings.Expand(pattern.varying_part()));
    }
  }
  const std::string first = SourcePaths(bindings).front();
  // The extension tells fixed-form Fortran from free-form.
  if (LanguageNamed(kernel_->language()).is_fortran()) {
    digest.Add("form", first.substr(first.rfind('.') + 1));
  }
  digest.AddEach("option", bindings.ExpandEach(kernel_->options()));
  digest.Add("compiler", kernel_->compiler());
  digest.AddEach("library", bindings.ExpandEach(kernel_->libraries()));
}

}  // namespace tunefleet
