#include "core/job/file_tree.h"

#include "core/identity/record_digest.h"
#include "core/identity/source_text.h"
#include "core/job/checks.h"
#include "core/job/limits.h"

namespace tunefleet {

KeyedTree ReadTree(const google::protobuf::RepeatedPtrField<v1::SourceFile>& files,
                   TreeContents contents, const std::string& field) {
  auto tree = std::make_shared<FileTree>();
  for (const v1::SourceFile& file : files) {
    job_checks::RequireTreePath(file.path(), field);
    const auto [entry, is_new] = tree->try_emplace(file.path());
    if (!is_new) throw BadInput("two files are called " + job_checks::Quoted(file.path()), field);
    entry->second = {.content = contents == TreeContents::kNormalized
                                    ? NormalizeText(file.content())
                                    : file.content(),
                     .executable = contents == TreeContents::kVerbatim && file.executable()};
  }
  RecordDigest digest;
  for (const auto& [path, file] : *tree) {
    const std::string as_folder = path + '/';
    const auto inside = tree->lower_bound(as_folder);
    if (inside != tree->end() && inside->first.starts_with(as_folder)) {
      throw BadInput(job_checks::Quoted(path) + " is both a file and a folder", field);
    }
    digest.Add(file.executable ? "program" : "file", path);
    digest.Add("content", file.content);
  }
  return {.files = std::move(tree), .key = digest.FinishHex()};
}

void CheckSourceSize(const v1::Job& job) {
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const auto* files : {&job.kernel().files(), &job.command().files(),
                            &job.verify().reference().kernel().files()}) {
    count += files->size();
    for (const v1::SourceFile& file : *files) bytes += file.content().size();
  }
  const std::string field = job.has_command() ? "command.files" : "kernel";
  job_checks::RequireAtMost(count, kMaxSourceFiles, "source files", field);
  job_checks::RequireAtMost(bytes, kMaxSourceBytes, "bytes of sources", field);
}

}  // namespace tunefleet
