#include "server/lookup/bests_folder.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "core/base/error.h"
#include "core/lookup/bests_json.h"
#include "platform/system/file.h"

namespace tunefleet::server {
namespace {

BestSet BestsOfKernel(const std::string& kernel_hash, const LiveIndex& index) {
  BestSet set;
  v1::ListBestsRequest request;
  request.set_kernel_hash(kernel_hash);
  request.set_include_rules(true);
  do {
    const v1::ListBestsResponse page = index.List(request);
    set.bests.insert(set.bests.end(), page.bests().begin(), page.bests().end());
    set.rules.insert(set.rules.end(), page.rules().begin(), page.rules().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return set;
}

}  // namespace

BestsFolder::BestsFolder(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) throw BadInput("cannot make the folder " + path_.string() + ": " + error.message());
}

std::set<std::string> BestsFolder::Kernels() const {
  std::set<std::string> hashes;
  std::error_code gone;
  for (const auto& file : std::filesystem::directory_iterator(path_, gone)) {
    if (auto hash = KernelOfBestsFile(file.path().filename().string())) hashes.insert(*hash);
  }
  return hashes;
}

void BestsFolder::Update(const std::set<std::string>& kernel_hashes, const LiveIndex& index) const {
  for (const std::string& hash : kernel_hashes) {
    const std::optional<std::string> name = BestsFileName(hash);
    if (!name) continue;
    const std::filesystem::path file = path_ / *name;
    std::error_code ignored;
    try {
      // Rules without bests keep a name from going back to an older version.
      if (const BestSet set = BestsOfKernel(hash, index);
          !set.bests.empty() || !set.rules.empty()) {
        const std::string text = BestsToJson(set, /*is_one_of_many=*/true);
        if (!std::filesystem::exists(file, ignored) || ReadFile(file) != text) {
          WriteFileAtomically(file, text);
        }
        continue;
      }
    } catch (const Error& error) {
      spdlog::warn("{}", error.what());
    }
    // Also after a failure, since the old file may hold a best that was revoked.
    std::filesystem::remove(file, ignored);
  }
}

}  // namespace tunefleet::server
