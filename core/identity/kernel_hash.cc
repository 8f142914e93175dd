#include "core/identity/kernel_hash.h"

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/identity/include_walk.h"
#include "core/identity/python_source.h"
#include "core/identity/record_digest.h"
#include "core/identity/source_text.h"
#include "core/language/language.h"

// docs/kernel-hash.md describes these records, and stored bests rest on them.
namespace tunefleet {
namespace {

constexpr std::string_view kHashPrefix = "k1:";

class KernelFiles : public FileFinder {
 public:
  explicit KernelFiles(const v1::Kernel& kernel) {
    for (const v1::SourceFile& file : kernel.files()) {
      texts_[file.path()] = NormalizeText(file.content());
    }
  }

  const std::string* Find(const std::string& path) override {
    const auto found = texts_.find(path);
    return found == texts_.end() ? nullptr : &found->second;
  }

  std::vector<std::string> Match(const PathPattern& pattern) override {
    std::vector<std::string> paths;
    for (auto file = texts_.lower_bound(pattern.prefix());
         file != texts_.end() && file->first.starts_with(pattern.prefix()); ++file) {
      if (pattern.Matches(file->first)) paths.push_back(file->first);
    }
    return paths;
  }

 private:
  std::map<std::string, std::string> texts_;
};

void HashSources(const v1::Kernel& kernel, IncludeWalk& walk, RecordDigest& digest) {
  for (const std::string& source : kernel.sources()) {
    const PathPattern path(source);
    const std::vector<IncludeWalk::Link> links = walk.Add(path);
    if (links.empty()) {
      throw BadInput("the source \"" + source + "\" is not among the job's files", "kernel.file");
    }
    digest.Add("source", path.varying_part());
    for (const IncludeWalk::Link& link : links) {
      digest.Add("variant", link.variant);
      digest.Add("number", link.file);
    }
  }
}

// Every file of the tree counts, since a macro can include one that the scan does not reach.
void HashUnreachedHeaders(const v1::Kernel& kernel, IncludeWalk& walk, RecordDigest& digest) {
  std::set<std::pair<std::string, std::string>> by_name;
  for (const v1::SourceFile& file : kernel.files()) {
    if (walk.Contains(file.path())) continue;
    by_name.emplace(file.path().substr(file.path().rfind('/') + 1), file.path());
  }
  for (const auto& [name, path] : by_name) {
    digest.Add("header", name);
    walk.AddExact(path);
  }
}

std::string HashKernel(const v1::Kernel& kernel, const std::vector<std::string>& entries) {
  RecordDigest digest;
  digest.Add("language", kernel.language());
  digest.AddEach("entry", entries);
  digest.AddEach("option", kernel.options());
  if (LanguageNamed(kernel.language()).is_python()) {
    for (const PythonModule& module : PythonModulesOf(kernel, entries.front())) {
      digest.Add("module", module.import_name);
      digest.Add("tokens", module.tokens);
    }
    return std::string(kHashPrefix) + digest.FinishHex();
  }

  KernelFiles files(kernel);
  IncludeWalk walk(files, kernel.language(),
                   {kernel.include_dirs().begin(), kernel.include_dirs().end()},
                   {kernel.sources().begin(), kernel.sources().end()});
  HashSources(kernel, walk, digest);
  walk.Follow();
  HashUnreachedHeaders(kernel, walk, digest);
  walk.Follow();

  for (const IncludeWalk::File& file : walk.files()) {
    digest.Add("file", *file.text);
    for (const IncludeWalk::Link& link : file.includes) {
      digest.Add("include", link.name);
      digest.Add("variant", link.variant);
      digest.Add("number", link.file);
    }
  }
  return std::string(kHashPrefix) + digest.FinishHex();
}

std::string HashCommand(const v1::Command& command) {
  RecordDigest digest;
  digest.Add("language", "command");
  for (const v1::CommandLine& line : command.build()) {
    digest.Add("build", "");
    digest.AddEach("argument", line.arguments());
  }
  digest.Add("run", "");
  digest.AddEach("argument", command.run().arguments());

  std::map<std::string_view, std::string_view> by_path;
  for (const v1::SourceFile& file : command.files()) by_path[file.path()] = file.content();
  for (const auto& [path, content] : by_path) {
    digest.Add("path", path);
    const bool is_binary = content.find('\0') != std::string_view::npos;
    digest.Add("file", is_binary ? std::string(content) : NormalizeText(content));
  }
  return std::string(kHashPrefix) + digest.FinishHex();
}

}  // namespace

std::vector<PythonModule> PythonModulesOf(const v1::Kernel& kernel, const std::string& function) {
  KernelFiles files(kernel);
  if (kernel.sources().empty() || files.Find(kernel.sources(0)) == nullptr) {
    throw BadInput("a Triton kernel has one `file`, without placeholders", "kernel.file");
  }
  return ModulesNeededBy(function, kernel.sources(0), files);
}

std::string KernelHash(const v1::Job& job) {
  if (job.has_command()) return HashCommand(job.command());
  if (job.steps().empty()) return KernelHash(job.kernel());
  std::vector<std::string> entries;
  for (const v1::Step& step : job.steps()) {
    entries.push_back(step.entry().empty() ? job.kernel().entry() : step.entry());
  }
  return HashKernel(job.kernel(), entries);
}

std::string KernelHash(const v1::Kernel& kernel) { return HashKernel(kernel, {kernel.entry()}); }

bool IsKernelHash(std::string_view text) {
  return text.starts_with(kHashPrefix) && IsSha256Hex(text.substr(kHashPrefix.size()));
}

}  // namespace tunefleet
