#include "core/lookup/best_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/lookup/entry.h"
#include "core/lookup/interner.h"
#include "core/lookup/ranking.h"
#include "core/wire/encoding.h"

namespace tunefleet {
namespace {

using lookup::Entries;
using lookup::KeyPrefix;

constexpr const char* kDefaultProfile = "time_ms";
constexpr std::size_t kMostNameBytes = 1024;
constexpr std::size_t kMostListedBytes = 1500;
constexpr int kMostWorkloadValues = 256;
constexpr int kDefaultPageSize = 100;
constexpr int kLargestPageSize = 1000;
constexpr std::size_t kMostPageBytes = 2'000'000;
constexpr char kTokenSeparator = '\x1f';

void RequireKeyPart(std::string_view text, const char* field) {
  if (text.empty()) throw BadInput(fmt::format("{} is required", field), field);
  if (text.size() <= kMostNameBytes &&
      std::ranges::none_of(text, [](char c) { return c == '\0' || c == kTokenSeparator; }))
    return;
  throw BadInput(fmt::format("{} must be plain text of at most {} bytes", field, kMostNameBytes),
                 field);
}

void RequireSound(const BestKey& key) {
  RequireKeyPart(key.kernel_hash, "kernel_hash");
  RequireKeyPart(key.profile, "profile");
  RequireKeyPart(key.device, "target.device");
  RequireKeyPart(key.toolkit, "target.toolkit");
}

std::string Listed(const std::vector<std::string>& items) {
  return CleanText(fmt::to_string(fmt::join(items, ", ")), kMostListedBytes);
}

}  // namespace

BestKey KeyOf(const v1::Best& best) {
  return {best.kernel_hash(), best.profile().empty() ? kDefaultProfile : best.profile(),
          best.target().device(), best.target().toolkit(), FromProto(best.workload())};
}

struct BestIndex::State {
  [[nodiscard]] std::string HashOf(const v1::GetBestConfigRequest& request) const {
    if (!request.has_job_name()) return request.kernel_hash();
    const std::string& name = request.job_name();
    RequireKeyPart(name, "job_name");
    const std::vector<std::string> hashes = lookup::PartsAfter(KeyPrefix({name}), job_kernels);
    if (hashes.size() == 1) return hashes.front();
    if (hashes.empty()) {
      throw Error(Error::Code::kNotFound, fmt::format("no job named \"{}\" has a best", name));
    }
    throw BadInput(fmt::format(
        "jobs named \"{}\" have tuned {} versions of the kernel; give one of their hashes: {}",
        name, hashes.size(), Listed(hashes)));
  }

  [[nodiscard]] std::string DefaultProfile(const std::string& hash) const {
    const std::string prefix = KeyPrefix({hash, kDefaultProfile});
    const auto usual = entries.lower_bound(prefix);
    if (usual != entries.end() && usual->first.starts_with(prefix)) return kDefaultProfile;
    const std::vector<std::string> profiles = lookup::PartsAfter(KeyPrefix({hash}), entries);
    if (profiles.size() <= 1) return profiles.empty() ? kDefaultProfile : profiles.front();
    throw BadInput(
        fmt::format("kernel {} has several profiles; give one of: {}", hash, Listed(profiles)),
        "profile");
  }

  Entries::iterator Erase(Entries::iterator stored) {
    const v1::Best best = lookup::Unpack(*stored);
    const auto count = job_kernels.find(KeyPrefix({best.job_name(), best.kernel_hash()}));
    if (--count->second == 0) job_kernels.erase(count);
    return entries.erase(stored);
  }

  // Adds those from `start` on that lie under `prefix`. False once the page is full.
  bool FillPage(const std::string& prefix, const std::string& start, int page_size,
                std::size_t& bytes, v1::ListBestsResponse& page) const {
    for (auto next = entries.lower_bound(std::max(prefix, start));
         next != entries.end() && next->first.starts_with(prefix); ++next) {
      if (page.bests_size() == page_size || bytes > kMostPageBytes) {
        page.set_next_page_token(next->first);
        std::ranges::replace(*page.mutable_next_page_token(), '\0', kTokenSeparator);
        return false;
      }
      v1::Best& best = *page.add_bests() = lookup::Unpack(*next);
      *best.mutable_target() = *next->second.target;
      *best.mutable_usage() = next->second.rules->usage();
      bytes += best.ByteSizeLong();
    }
    return true;
  }

  Entries entries;
  std::map<std::string, std::size_t> job_kernels;  // Bests, by job's name and kernel hash.
  std::map<std::string, std::shared_ptr<const v1::Target>> devices;
  lookup::Interner<v1::Target> targets;
  lookup::Interner<lookup::UsageRules> usages;
  lookup::Interner<lookup::WorkloadShape> shapes;
};

BestIndex::BestIndex() : state_(std::make_unique<State>()) {}
BestIndex::BestIndex(BestIndex&&) noexcept = default;
BestIndex& BestIndex::operator=(BestIndex&&) noexcept = default;
BestIndex::~BestIndex() = default;

void BestIndex::Put(v1::Best best) {
  const BestKey key = KeyOf(best);
  RequireSound(key);
  const lookup::WorkloadShape shape(key.workload, best.usage());
  lookup::Entry entry;
  entry.target = state_->targets.Get(CanonicalBytes(best.target()), best.target());
  entry.rules = state_->usages.Get(CanonicalBytes(best.usage()), best.usage());
  entry.shape = state_->shapes.Get(shape.Key(), shape);
  entry.coordinates = shape.Coordinates(key.workload);
  entry.publish_time_s = std::max<std::int64_t>(best.publish_time().seconds(), 0);
  lookup::Pack(best, entry);

  std::string text = lookup::KeyText(key);
  auto place = state_->entries.lower_bound(text);
  if (place != state_->entries.end() && place->first == text) place = state_->Erase(place);
  ++state_->job_kernels[KeyPrefix({best.job_name(), key.kernel_hash})];
  state_->devices[key.device] = entry.target;
  state_->entries.emplace_hint(place, std::move(text), std::move(entry));
}

void BestIndex::Erase(const BestKey& key) {
  const auto stored = state_->entries.find(lookup::KeyText(key));
  if (stored != state_->entries.end()) state_->Erase(stored);
}

void BestIndex::MarkAllStale() {
  for (auto& [key, entry] : state_->entries) entry.is_stale = true;
}

void BestIndex::EraseStale() {
  for (auto next = state_->entries.begin(); next != state_->entries.end();) {
    next = next->second.is_stale ? state_->Erase(next) : std::next(next);
  }
}

Lookup BestIndex::Find(const v1::GetBestConfigRequest& request) const {
  Lookup lookup = FindEncoded(request);
  if (!lookup.encoded.empty()) lookup.response.emplace().ParseFromString(lookup.encoded);
  return lookup;
}

Lookup BestIndex::FindEncoded(const v1::GetBestConfigRequest& request) const {
  if (request.workload_size() > kMostWorkloadValues) {
    throw BadInput(fmt::format("a workload has at most {} values", kMostWorkloadValues),
                   "workload");
  }
  BestKey key{state_->HashOf(request), request.profile(), request.target().device(),
              request.target().toolkit(), FromProto(request.workload())};
  if (key.profile.empty()) key.profile = state_->DefaultProfile(key.kernel_hash);
  RequireSound(key);
  const auto device = state_->devices.find(key.device);
  return lookup::FindNearest(
      state_->entries, request, std::move(key),
      device == state_->devices.end() ? v1::Target::default_instance() : *device->second);
}

v1::ListBestsResponse BestIndex::List(const v1::ListBestsRequest& request) const {
  if (request.page_size() < 0) throw BadInput("page_size is negative", "page_size");
  const int page_size =
      request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kLargestPageSize);
  std::string start = request.page_token();
  std::ranges::replace(start, kTokenSeparator, '\0');

  std::vector<std::string> prefixes = {
      request.has_kernel_hash() ? KeyPrefix({request.kernel_hash()}) : ""};
  if (request.has_job_name()) {
    prefixes = lookup::PartsAfter(KeyPrefix({request.job_name()}), state_->job_kernels);
    for (std::string& hash : prefixes) hash = KeyPrefix({hash});
  }
  v1::ListBestsResponse page;
  std::size_t bytes = 0;
  for (const std::string& prefix : prefixes) {
    if (!state_->FillPage(prefix, start, page_size, bytes, page)) break;
  }
  return page;
}

std::size_t BestIndex::size() const { return state_->entries.size(); }

}  // namespace tunefleet
