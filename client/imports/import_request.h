#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/recordings/recording.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::client {

// What a user says of a file. Each that is not empty replaces what the file says.
struct ImportLabels {
  std::string name;
  std::string kernel_hash;
  std::string device;
  std::string toolkit;
  Values workload;
  std::optional<bool> maximize{};
};

// A file's trials, ready for TuningClient::ImportTrials.
class ImportRequest {
 public:
  // Throws Error, naming the file, as ReadRecordings does, if it has no trials, or if the labels
  // would make two of its targets or workloads one.
  ImportRequest(const std::filesystem::path& path, const ImportLabels& labels);

  [[nodiscard]] const std::vector<Recording>& recordings() const { return recordings_; }

  // Without a submitter.
  [[nodiscard]] v1::ImportTrialsRequest::Header Header() const;

  // `index` is below the header's trial_count.
  [[nodiscard]] v1::Trial TrialAt(std::size_t index) const;

 private:
  std::string source_;
  std::vector<Recording> recordings_;
  std::vector<std::size_t> ends_;  // For each recording, the index after its last trial.
};

}  // namespace tunefleet::client
