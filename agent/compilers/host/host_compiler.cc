#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "agent/backends/artifact.h"
#include "agent/backends/checks.h"
#include "agent/backends/host/entry_pointer.h"
#include "agent/backends/host/imports.h"
#include "agent/compilers/compiler.h"
#include "agent/compilers/host/directives.h"
#include "agent/compilers/host/dwarf_signature.h"
#include "agent/compilers/host/fortran_procedures.h"
#include "agent/compilers/precompiled_headers.h"
#include "agent/compilers/read_files.h"
#include "agent/compilers/search_path.h"
#include "agent/inputs/libraries.h"
#include "agent/inputs/lines.h"
#include "agent/inputs/tool_messages.h"
#include "core/identity/source_text.h"
#include "platform/device/host/compilers.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kMostJobsRemembered = 256;
constexpr std::size_t kMostListingBytes = 16 << 20;
constexpr std::size_t kMostCompilerLogBytes = 64 << 10;

void AppendWords(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// An extension for which the compiler preprocesses the source, and reads it in the right form.
std::string SourceExtension(const CompileRequest& request) {
  const Language& language = LanguageNamed(request.language);
  if (!language.is_fortran()) return std::string(language.extensions.front());
  return IsFixedFormFortran(request.file_name) ? ".F" : ".F90";
}

std::string EntryPointerLines(const CompileRequest& request) {
  std::string lines = "\n";
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    // GCC cannot name the type of a template's address, but it can deduce it.
    const std::string definition =
        fmt::format("__attribute__((visibility(\"default\"))) {} {}{} = &{};",
                    request.language == "c" ? "__auto_type" : "auto", kEntryPointerPrefix, i,
                    request.entries[i]);
    lines += "#line 1 \"the job's entry\"\n";
    lines += request.language == "c" ? definition + "\n" : "extern \"C\" { " + definition + " }\n";
  }
  return lines;
}

Words LibraryFlags(const CompileRequest& request) {
  Words flags;
  const auto search_at_run_time = [&](const std::filesystem::path& folder) {
    if (folder.is_absolute()) AppendWords(flags, {"-Xlinker", "-rpath", "-Xlinker", folder});
  };
  for (const std::string& library : request.libraries) {
    const bool is_path = !library.starts_with('-') && Mentions(library, "/");
    flags.push_back(is_path || library.starts_with('-') ? library : "-l" + library);
    if (is_path) search_at_run_time(std::filesystem::path(library).parent_path());
  }
  for (const Words* words : {&request.options, &request.libraries}) {
    for (const std::string& word : *words) {
      if (word.starts_with("-L")) search_at_run_time(word.substr(2));
    }
  }
  return flags;
}

// As in "@/a", "-specs=/a" and "-Wl,--version-script,/a". A macro's value is only text.
std::set<std::string> FilesNamedIn(const Words& words, bool even_if_missing) {
  std::set<std::string> paths;
  for (const std::string& word : words) {
    if (word.starts_with("-D")) continue;
    for (const std::string& path : OnlyAbsolute(SplitAtAny(word, "@=,"))) {
      if (even_if_missing || StampOf(path)) paths.insert(path);
    }
  }
  return paths;
}

// What makes GCC quicker, and leaves its code as it is.
struct Shortcuts {
  std::filesystem::path precompiled{};  // A folder that Precompile has filled.
  bool lean_link = false;               // See NeedsNoDefaultLibraries.
};

// One run of the compiler, in a folder of its own.
class HostBuild {
 public:
  HostBuild(const CompileRequest& request, std::string program, bool is_gcc)
      : request_(request), program_(std::move(program)), is_gcc_(is_gcc) {}

  // Its `output` lists the files that it read, and its `errors` are the log.
  [[nodiscard]] Captured Run(const Shortcuts& shortcuts) const {
    WriteFile(source_, request_.source + (fortran() ? "\n" : EntryPointerLines(request_)));
    Words words;
    if (!shortcuts.precompiled.empty()) words = {"-I", shortcuts.precompiled};
    // Calls stay within the library, as they would in a program, even to a function that has the
    // name of one in libc. An undefined function is an error now, not when the library is loaded.
    AppendWords(words, {"-shared", "-Wl,-Bsymbolic"});
    if (!shortcuts.lean_link) words.emplace_back("-Wl,-z,defs");
    AppendWords(words, DefaultFlags());
    words.push_back(source_);
    AppendWords(words, request_.options);
    AppendWords(words, LibraryFlags(request_));
    if (shortcuts.lean_link) {
      AppendWords(words, {"-nodefaultlibs", "-lgcc"});
      if (directives_.openmp) words.emplace_back("-lgomp");
    } else {
      words.emplace_back("-lm");
    }
    AppendWords(words, FlagsToListFiles());
    AppendWords(words, {"-o", library_});
    return Invoke(words);
  }

  // GCC reads X.gch in place of a source's first header X, unless it finds that an option or a
  // macro would make a difference.
  [[nodiscard]] bool Precompile(const Opening& opening, const std::filesystem::path& into) const {
    WriteFile(source_, opening.IncludeLines());
    const std::filesystem::path file = into / (opening.headers.front() + ".gch");
    std::error_code reported_by_compiler;
    std::filesystem::create_directories(file.parent_path(), reported_by_compiler);
    Words words = DefaultFlags();
    AppendWords(words, request_.options);
    AppendWords(words, {"-MD", "-MF", "/dev/null"});  // Then it knows which headers it holds.
    AppendWords(words, {"-c", "-x", request_.language + "-header", source_, "-o", file});
    return Invoke(words).ok();
  }

  // Throws Error (kInvalidArgument) if an entry cannot be called.
  [[nodiscard]] std::vector<KernelInfo> Kernels() const {
    std::vector<KernelInfo> kernels;
    if (fortran()) {
      const std::string dump = std::filesystem::exists(dump_) ? ReadFile(dump_) : "";
      for (const auto& entry : request_.entries)
        kernels.push_back(FindFortranProcedure(dump, entry));
      return kernels;
    }
    for (const std::string& entry : request_.entries) {
      kernels.push_back(
          {.entry = entry, .symbol = fmt::format("{}{}", kEntryPointerPrefix, kernels.size())});
    }
    ReadDwarfSignatures(library_, is_gcc_, kernels);
    return kernels;
  }

  // A compiler that fails may list none of its headers, or only the first.
  [[nodiscard]] FileSearches Searches(const Captured& run, const Shortcuts& shortcuts,
                                      const HeaderScanner::Source& source,
                                      HeaderScanner& scanner) const {
    const auto is_not_the_nodes = [&](const std::string& path) {
      const auto holds_it = [&](const std::filesystem::path& folder) {
        return !folder.empty() && path.starts_with(folder.native());
      };
      return holds_it(folder_.path()) || holds_it(request_.folder) ||
             holds_it(shortcuts.precompiled) || (path.starts_with('/') && !StampOf(path));
    };
    ListedFiles listed = ParseListedFiles(run.output);
    std::erase_if(listed.by_compiler, is_not_the_nodes);
    std::erase_if(listed.by_linker, is_not_the_nodes);
    FileSearches searches = scanner.Complete(source, listed.by_compiler, request_.folder);
    if (!run.ok()) MergeSearches(scanner.Follow(source).searches, searches);

    Words words = request_.options;
    AppendWords(words, LibraryFlags(request_));
    MergeSearches(LinkerSearches(words, OnlyAbsolute(listed.by_linker)), searches);
    MergeSearches(LoaderSearches(library_, folder_.path()), searches);
    MergeSearches({{{}, FilesNamedIn(words, /*even_if_missing=*/!run.ok())}}, searches);
    return searches;
  }

  [[nodiscard]] const std::filesystem::path& library() const { return library_; }

 private:
  [[nodiscard]] bool fortran() const { return request_.language == "fortran"; }

  [[nodiscard]] Captured Invoke(Words words) const {
    request_.before_attempt();
    words.insert(words.begin(), program_);
    // A compiler's short life goes largely into page faults, which huge pages save.
    const std::string tunables =
        GetEnv("GLIBC_TUNABLES").value_or("glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304");
    return RunAndCapture(
        {.argv = words,
         .environment = {{"LC_ALL", "C"}, {"TMPDIR", folder_.path()}, {"GLIBC_TUNABLES", tunables}},
         .working_dir = request_.folder.empty() ? folder_.path() : request_.folder},
        {.output_limit_bytes = kMostListingBytes, .separate_errors = true});
  }

  // The job's own options follow these, and so override them.
  [[nodiscard]] Words DefaultFlags() const {
    Words flags = {"-O3", "-fPIC", "-fno-semantic-interposition"};
    if (fortran()) {
      AppendWords(flags, {"-J", folder_.path(), "-fdump-tree-cfg=" + dump_.string()});
      if (source_.extension() == ".F90") flags.emplace_back("-ffree-line-length-none");
    } else {
      flags.emplace_back("-g");
      // The last two have it list headers as they were found, and those that are precompiled too.
      if (is_gcc_) {
        AppendWords(flags, {"-fno-var-tracking", "-fno-canonical-system-headers", "-fpch-deps"});
      } else {
        flags.emplace_back("-fstandalone-debug");  // Or it omits classes made elsewhere.
      }
    }
    if (request_.language == "c++") {
      flags.emplace_back("-std=gnu++17");
      // Or two configs would share the static variables of their templates and inline functions.
      if (is_gcc_) flags.emplace_back("-fno-gnu-unique");
    }
    if (directives_.openmp) flags.emplace_back("-fopenmp");
    if (directives_.openacc && is_gcc_) flags.emplace_back("-fopenacc");
    for (const auto& folder : HeaderSearchPath(request_)) AppendWords(flags, {"-I", folder});
    return flags;
  }

  const CompileRequest& request_;
  std::string program_;
  bool is_gcc_;
  Directives directives_ = FindDirectives(request_);
  TempDir folder_{"tunefleet-build"};
  std::filesystem::path source_ = folder_.path() / ("kernel" + SourceExtension(request_));
  std::filesystem::path library_ = folder_.path() / "kernel.so";
  std::filesystem::path dump_ = folder_.path() / "kernel.cfg";
};

class HostCompiler final : public Compiler {
 public:
  explicit HostCompiler(Device device) : device_(std::move(device)) {}

  Compilation Compile(const CompileRequest& request) override {
    if (!CanCompile(device_, request.language, request.compiler)) {
      throw MachineFailure(fmt::format("{} does not compile {}{}", device_.toolkit,
                                       request.language,
                                       request.compiler.empty() ? "" : " as " + request.compiler));
    }
    try {
      const std::string& program = DriverFor(request.language).program;
      if (!is_gcc() || request.language == "fortran") return Build(request, {});
      const auto make = [&](const Opening& opening, const std::filesystem::path& folder) {
        return HostBuild(request, program, true).Precompile(opening, folder);
      };
      const auto build = [&](const Opening& /*opening*/, const std::filesystem::path& folder) {
        return BuildLeanIfPossible(request, folder);
      };
      return headers_.Compile(request, make, build);
    } catch (const Error& error) {
      if (error.code() != Error::Code::kInvalidArgument) throw MachineFailure(error.what());
      return {.log = error.what()};
    }
  }

 private:
  struct Driver {
    std::string program;
    Folders header_folders;
  };

  const Driver& DriverFor(const std::string& language) {
    if (!drivers_.contains(language)) {
      Driver driver{HostCompilerProgram(device_, language), HeaderVariables()};
      const bool is_fortran = LanguageNamed(language).is_fortran();
      Words query = {driver.program, "-E", "-v", "-x", is_fortran ? "f95-cpp-input" : language,
                     "/dev/null"};
      if (is_gcc() && !is_fortran) query.emplace_back("-fno-canonical-system-headers");
      AppendWords(driver.header_folders, SystemHeaderFolders({query, {{"LC_ALL", "C"}}}));
      drivers_.emplace(language, std::move(driver));
    }
    return drivers_.at(language);
  }

  [[nodiscard]] bool is_gcc() const { return device_.toolkit.starts_with("gcc"); }

  // A lean link is tried for as long as all configs of a job could have had one.
  Compilation BuildLeanIfPossible(const CompileRequest& request,
                                  const std::filesystem::path& precompiled) {
    if (links_lean_.size() > kMostJobsRemembered) links_lean_.clear();
    const auto known = links_lean_.find(request.folder);
    const auto is_lean = [&](const Compilation& built) {
      return NeedsNoDefaultLibraries(Artifact::Decode(built.artifact, device_.toolkit).code);
    };
    if (known != links_lean_.end() && known->second) {
      Compilation built = Build(request, {.precompiled = precompiled, .lean_link = true});
      if (built.ok ? is_lean(built) : !Mentions(built.log, "ld returned")) return built;
      known->second = false;
    }
    Compilation built = Build(request, {.precompiled = precompiled});
    if (built.ok) links_lean_.try_emplace(request.folder, is_lean(built));
    return built;
  }

  Compilation Build(const CompileRequest& request, const Shortcuts& shortcuts) {
    const Driver& driver = DriverFor(request.language);
    const HostBuild build(request, driver.program, is_gcc());
    const Captured run = build.Run(shortcuts);
    Compilation built = Conclude(build, run, driver.program);
    const HeaderScanner::Source source = SourceToScan(request, driver.header_folders);
    built.searches = build.Searches(run, shortcuts, source, scanner_);
    AddMissingHeaders(source, built);
    return built;
  }

  [[nodiscard]] Compilation Conclude(const HostBuild& build, const Captured& run,
                                     const std::string& program) const {
    const std::string log = run.errors.substr(0, kMostCompilerLogBytes);
    if (!run.ok()) {
      const std::string ending = fmt::format("{} ended with {}", program, run.status.Describe());
      // A compile error is stored and reused, so it must not stand for what may pass the next time.
      if (WasEndedFromOutside(run) || RanOutOfMemoryOrDisk(run.errors)) {
        throw MachineFailure(ending + ": " + log);
      }
      return {.log = log.empty() ? ending : log};
    }
    if (!std::filesystem::exists(build.library())) {
      return {.log = "the job's options keep the compiler from making a library"};
    }
    try {
      const Artifact artifact{.toolkit = device_.toolkit,
                              .kernels = build.Kernels(),
                              .code = ReadFile(build.library())};
      return {true, log, artifact.Encode(), artifact.kernels};
    } catch (const Error& error) {
      if (error.code() != Error::Code::kInvalidArgument) throw;
      return {.log = error.what()};
    }
  }

  Device device_;
  std::map<std::string, Driver> drivers_;  // By language.
  HeaderScanner scanner_;
  PrecompiledHeaders headers_;
  std::map<std::filesystem::path, bool> links_lean_;  // By the job's folder.
};

}  // namespace

std::unique_ptr<Compiler> OpenHostCompiler(const Device& device) {
  return std::make_unique<HostCompiler>(device);
}

}  // namespace tunefleet::agent
