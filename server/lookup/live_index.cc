#include "server/lookup/live_index.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "core/base/error.h"

namespace tunefleet::server {

Lookup LiveIndex::FindEncoded(const v1::GetBestConfigRequest& request) const {
  const ReaderLock lock(mutex_);
  return index_.FindEncoded(request);
}

v1::ListBestsResponse LiveIndex::List(const v1::ListBestsRequest& request) const {
  const ReaderLock lock(mutex_);
  return index_.List(request);
}

std::size_t LiveIndex::size() const {
  const ReaderLock lock(mutex_);
  return index_.size();
}

void LiveIndex::MarkAllStale() {
  const WriterLock lock(mutex_);
  index_.MarkAllStale();
}

void LiveIndex::EraseStale() {
  const WriterLock lock(mutex_);
  index_.EraseStale();
  ++version_;
}

std::set<std::string> LiveIndex::Apply(FeedBatch batch) {
  std::set<std::string> changed;
  // One at a time, so that a reload holds up no lookup.
  const auto change = [&](const std::string& kernel_hash, const auto& apply) {
    const WriterLock lock(mutex_);
    try {
      if (!apply(index_)) return;
    } catch (const Error& error) {
      spdlog::warn("a best of kernel {} is not served: {}", kernel_hash, error.what());
    }
    changed.insert(kernel_hash);
    ++version_;
  };
  for (const v1::KernelRules& rules : batch.rules) {
    change(rules.kernel_hash(), [&](BestIndex& index) { return index.PutRules(rules); });
  }
  for (BestUpdate& update : batch.bests) {
    change(update.key.kernel_hash, [&](BestIndex& index) {
      if (update.best) {
        index.Put(std::move(*update.best));
      } else {
        index.Erase(update.key, update.id);
      }
      return true;
    });
  }
  return changed;
}

}  // namespace tunefleet::server
