#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::library {

// The server's last answer to each request, in a folder that any number of processes share without
// locks. It keeps some 16,000 of the newest. Nothing here throws: an entry that is damaged, or a
// folder that cannot be used, is only a miss. So is an empty `folder`.
class AnswerCache {
 public:
  explicit AnswerCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] std::optional<v1::GetBestConfigResponse> Get(
      const v1::GetBestConfigRequest& request) const;

  // An unset `response` erases the entry, and so does one that cannot be written.
  void Put(const v1::GetBestConfigRequest& request,
           const std::optional<v1::GetBestConfigResponse>& response) const;

  // The backend and toolkit that a kernel, given by its hash or its job's name, was tuned with.
  [[nodiscard]] std::optional<v1::Target> GetTunedWith(const std::string& kernel) const;
  void PutTunedWith(const std::string& kernel, const v1::Target& target) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tunefleet::library
