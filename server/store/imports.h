#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/store/problems.h"
#include "server/store/trials.h"

// Trials that were measured elsewhere. They have problems of their own, apart from those of any
// kernel, so no search can reuse one.
namespace tunefleet::server {

// A checked trial, in the form in which it is stored, which is a fraction of its message's size.
class ImportedTrial {
 public:
  explicit ImportedTrial(const v1::Trial& trial);

  [[nodiscard]] const std::string& config() const { return config_; }  // As ToJsonText gives it.
  [[nodiscard]] std::size_t bytes() const;

 private:
  friend class ImportWriter;

  std::string config_;
  std::string key_;  // The same for the same config and outcome, whatever file they come in.
  std::string samples_;
  std::string metrics_;
  v1::Measurement measurement_;  // Without those two.
  std::optional<std::chrono::system_clock::time_point> finish_time_;
};

struct ImportedSearch {
  v1::SearchStatus status;  // With a device, a toolkit and one workload.
  std::vector<ImportedTrial> trials;
};

struct Import {
  v1::Job job;              // With a name, parameters and an objective.
  std::string kernel_name;  // Empty if the job is named after its file.
  std::string kernel_hash;  // May be empty.
  std::string submitter;
  std::string note;
  std::vector<ImportedSearch> searches;
  bool dry_run = false;  // The job that it would become then has the id 0.
};

// As TuningService.ImportTrials.
[[nodiscard]] v1::ImportTrialsResponse SaveImport(Transaction& tx, const Import& import);

// A target and workload, and the imports that have trials of a kernel for it.
struct ImportedSource {
  RelatedProblem problem;  // Its kernel_hash is the one asked for if an import gave it, else empty.
  std::vector<std::int64_t> search_ids;
};

// Other tuners know a kernel by its entry point, with or without a template's arguments.
[[nodiscard]] std::vector<std::string> KernelNames(const std::string& job_name, const v1::Job& job);

// The imports from before `time` that have this hash or one of these names, and those that name no
// kernel but have just these parameters.
[[nodiscard]] std::vector<ImportedSource> FindImportedSources(
    Transaction& tx, const std::string& kernel_hash, const std::vector<std::string>& names,
    const v1::Job& job, std::chrono::system_clock::time_point time);

// The source's trials that say something about their config, latest first; of very many, the
// fastest and an even sample of the rest. They have a config, a status, a time and metrics alone.
[[nodiscard]] std::vector<StoredTrial> ReadImportedTrials(Transaction& tx,
                                                          const ImportedSource& source);

}  // namespace tunefleet::server
