#include "client/formats/job_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "client/formats/code_sections.h"
#include "client/formats/data_file.h"
#include "client/formats/sections.h"
#include "client/formats/t1.h"
#include "client/formats/text_encoding.h"
#include "core/identity/sha256.h"
#include "core/job/checks.h"
#include "core/job/data_paths.h"
#include "core/job/limits.h"
#include "core/language/language.h"
#include "platform/system/file.h"

namespace tunefleet::client {
namespace {

using formats::Field;
using formats::JobFolder;
using formats::LineError;

formats::Document ParseDocument(const std::string& text, const std::filesystem::path& path) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string::npos || (text[first] != '{' && text[first] != '/')) {
    return formats::ParseYaml(text);
  }
  try {
    return formats::ParseJson(text);
  } catch (const LineError& as_json) {
    // YAML in braces, or JSON with a comma too many, which is YAML too.
    try {
      return formats::ParseYaml(text);
    } catch (const LineError&) {
      if (path.extension() == ".json") throw LineError(as_json);
      throw;
    }
  }
}

// What copying from a web page leaves in a file, if it is on `line` or the one before.
std::string AdviceForPastedText(std::string_view text, int line) {
  for (int number = 1; number <= line && !text.empty(); ++number) {
    const std::string_view here = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(here.size() + 1, text.size()));
    if (number < line - 1) continue;
    if (here.starts_with("```")) return fmt::format(" (line {} is a Markdown fence)", number);
    if (here.find("\u00A0") != std::string_view::npos) {
      return fmt::format(" (line {} holds a no-break space, U+00A0: make it a plain one)", number);
    }
  }
  return "";
}

void ReadCode(const Field& root, const JobFolder& folder, JobFileMode mode, v1::Job& job) {
  const std::optional<Field> kernel = root.Find("kernel");
  const std::optional<Field> command = root.Find("command");
  if (kernel && command) command->Refuse("a job has either a `kernel` or a `command`");
  const JobFolder* sources = mode == JobFileMode::kSpace ? nullptr : &folder;
  if (command) *job.mutable_command() = formats::ReadCommand(*command, job, sources);
  if (kernel) *job.mutable_kernel() = formats::ReadKernel(*kernel, sources);
  if (kernel && job.verify().has_reference()) {
    *job.mutable_verify()->mutable_reference()->mutable_kernel() =
        formats::ReadReferenceKernel(root.Get("verify").Get("reference"), *kernel,
                                     mode == JobFileMode::kFull ? &folder : nullptr);
  }
  if (mode == JobFileMode::kSpace) return;

  if (!kernel && !command) {
    throw BadInput(
        "a job needs a `kernel`, such as `kernel: {file: gemm.cu, entry: gemm}`, or a "
        "`command`");
  }
  if (kernel && job.steps().empty() && job.kernel().entry().empty()) {
    kernel->Refuse("`entry` must name the function to run");
  }
  if (command) (void)command->Get("run");
}

// Only their headers, unless the mode is kFull.
void AddDataFiles(const JobFolder& folder, JobFileMode mode, JobFile& file) {
  const std::vector<DataPath> paths =
      mode == JobFileMode::kFull ? DataPathsOf(file.job) : DataPathsOfSpace(file.job);
  const auto blame = [](const DataPath& named, const Error& error) {
    return BadInput(fmt::format("{} {}", job_checks::Quoted(named.path), error.what()),
                    named.field);
  };
  // Every header is checked before any long read.
  std::vector<const DataPath*> found;
  const int computed = file.job.data().size();
  for (const DataPath& named : paths) {
    auto computed_data = file.job.data() | std::views::take(computed);
    if (std::ranges::count(computed_data, named.path, &v1::DataFile::path) > 0) continue;
    const std::filesystem::path local = folder.LocateExact(named.path);
    if (!formats::IsRegularFile(local)) {
      if (named.depends_on_config) continue;  // A constraint may exclude that config.
      throw BadInput(folder.DescribeMissing(named.path), named.field);
    }
    try {
      v1::DataFile& data = *file.job.add_data();
      data = formats::DescribeDataFile(local,
                                       LanguageNamed(file.job.kernel().language()).is_fortran());
      data.set_path(named.path);
      data.set_digest(Sha256Hex(""));
    } catch (const Error& error) {
      throw blame(named, error);
    }
    found.push_back(&named);
  }
  if (mode != JobFileMode::kFull) return;
  for (std::size_t i = 0; i < found.size(); ++i) {
    v1::DataFile& data = *file.job.mutable_data(computed + static_cast<int>(i));
    const std::filesystem::path local = folder.LocateExact(data.path());
    try {
      data.set_digest(formats::DigestOfFile(local, data.size_bytes()));
    } catch (const Error& error) {
      throw blame(*found[i], error);
    }
    file.blobs.emplace(data.digest(), local);
  }
}

void RequireKnownVersion(const Field& root) {
  const std::optional<Field> version = root.is_map() ? root.Find("version") : std::nullopt;
  if (version && version->AsInteger() != 1) {
    version->Refuse("this release reads job files of version 1");
  }
}

void ReadJob(std::string_view text, JobFileMode mode, JobFile& file) {
  if (!LanguageOfPath(file.path.string()).empty()) {
    throw BadInput(
        fmt::format("this is a kernel's source; `tunectl init {}` writes a job file for it",
                    file.path.string()));
  }
  if (text.starts_with("\x1F\x8B")) {
    throw BadInput(
        "this file is compressed, which a job file is not; if it holds results, `tunectl import` "
        "takes it");
  }
  job_checks::RequireAtMost(text.size(), kMaxJobFileBytes, "bytes in the file", "");
  const formats::Document document = ParseDocument(formats::DecodeText(text), file.path);
  if (document.root() == nullptr) throw BadInput("the file is empty");
  const Field root(*document.root(), file.lines);
  const JobFolder folder(file.path);
  if (formats::IsT1(root)) {
    formats::ReadT1(root, folder, mode, file);
    if (mode == JobFileMode::kFull) AddDataFiles(folder, mode, file);
    return;
  }
  if (!root.is_map()) root.RefuseAsNot("a job file, with keys such as `kernel` and `parameters`");
  const std::optional<Field> results =
      root.Find("Results") ? root.Find("Results") : root.Find("results");
  if (root.Find("tune_params_keys") || (results && results->is_list())) {
    throw BadInput("this file holds results, not a job; `tunectl import` takes it");
  }
  RequireKnownVersion(root);
  root.RequireSection("job");
  formats::ReadSpaceSections(root, file.job);
  formats::ReadRunSections(root, file.job);
  formats::ReadSettingSections(root, file.job);
  ReadCode(root, folder, mode, file.job);
  if (mode != JobFileMode::kHash) AddDataFiles(folder, mode, file);
}

}  // namespace

Error JobFile::Locate(const Error& error) const {
  // A field that the file leaves out, or writes in a short form, is on the line of its parent.
  std::string_view field = error.field();
  while (!field.empty() && !lines.contains(field)) {
    const std::size_t cut = field.find_last_of(".[");
    field = field.substr(0, cut == std::string_view::npos ? 0 : cut);
  }
  const std::string line = field.empty() ? "" : fmt::format(":{}", lines.find(field)->second);
  return {error.code(), fmt::format("{}{}: {}", path.string(), line, error.what())};
}

JobFile ReadJobFile(const std::filesystem::path& path, JobFileMode mode) {
  return ParseJobFile(ReadFile(path, kMaxJobFileBytes), path, mode);
}

JobFile ParseJobFile(std::string_view text, const std::filesystem::path& path, JobFileMode mode) {
  JobFile file;
  file.path = path;
  try {
    ReadJob(text, mode, file);
  } catch (const LineError& error) {
    throw BadInput(fmt::format("{}:{}: {}{}", path.string(), error.line(), error.what(),
                               AdviceForPastedText(text, error.line())));
  } catch (const Error& error) {
    throw file.Locate(error);
  }
  return file;
}

}  // namespace tunefleet::client
