#include "core/lookup/best_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/lookup/entry.h"
#include "core/lookup/interner.h"
#include "core/lookup/names.h"
#include "core/lookup/ranking.h"
#include "core/wire/encoding.h"

namespace tunefleet {
namespace {

using lookup::Entries;
using lookup::KeyPrefix;
using lookup::Stored;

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

std::string EntryKey(const BestKey& key, std::int64_t id) {
  return fmt::format("{}{}", lookup::KeyText(key), id);
}

// Fills a page of a list.
class PageWriter {
 public:
  PageWriter(const v1::ListBestsRequest& request, std::string_view name_owner)
      : request_(request), name_owner_(name_owner), start_(request.page_token()) {
    if (request.page_size() < 0) throw BadInput("page_size is negative", "page_size");
    size_ = std::min(request.page_size() == 0 ? kDefaultPageSize : request.page_size(),
                     kLargestPageSize);
    std::ranges::replace(start_, kTokenSeparator, '\0');
    if (request.has_job()) job_.emplace(request.job());
  }

  [[nodiscard]] const std::string& start() const { return start_; }
  [[nodiscard]] v1::ListBestsResponse Take() { return std::move(page_); }

  // Adds the kernel's bests from the page's start on. False once the page is full.
  bool AddKernel(const Entries& entries, const std::string& hash,
                 const lookup::KernelFacts* facts) {
    const std::string prefix = KeyPrefix({hash});
    bool is_first = start_ <= prefix;
    const Values no_workload;
    const bool lists_all = !job_ && !request_.has_job_name();
    for (const std::string& profile : lookup::PartsAfter(prefix, entries)) {
      if (job_ && profile != job_->rules().profile()) continue;
      const std::string part = KeyPrefix({hash, profile});
      const lookup::View view(entries, part, facts,
                              {.job = job_ ? &*job_ : nullptr,
                               .job_name = request_.job_name(),
                               .name_owner = name_owner_,
                               .default_config = v1::Best::default_instance().config(),
                               .workload = no_workload});
      for (auto next = entries.lower_bound(std::max(part, start_));
           next != entries.end() && next->first.starts_with(part);) {
        const std::string& place = next->first;
        const Stored* stored = lists_all ? &*next++ : view.Choose(next);
        if (stored == nullptr || !(lists_all || view.Admits(*stored))) continue;
        if (!HasRoom(is_first ? prefix : place)) return false;
        if (std::exchange(is_first, false)) AddRules(hash, facts, view.AsAsker());
        AddBest(*stored);
      }
    }
    if (is_first && facts != nullptr && request_.include_rules() && lists_all) {
      if (!HasRoom(prefix)) return false;
      AddRules(hash, facts, std::nullopt);
    }
    return true;
  }

 private:
  // If not, the next page starts at `place`.
  bool HasRoom(const std::string& place) {
    if (page_.bests_size() < size_ && bytes_ <= kMostPageBytes) return true;
    page_.set_next_page_token(place);
    std::ranges::replace(*page_.mutable_next_page_token(), '\0', kTokenSeparator);
    return false;
  }

  void AddRules(const std::string& hash, const lookup::KernelFacts* facts,
                std::optional<v1::JobRules> asker) {
    if (!request_.include_rules()) return;
    v1::KernelRules& rules = *page_.add_rules();
    if (facts != nullptr) rules = facts->ToProto();
    if (asker) *rules.mutable_asker() = *std::move(asker);
    rules.set_kernel_hash(hash);
    bytes_ += rules.ByteSizeLong();
  }

  void AddBest(const Stored& stored) {
    v1::Best& best = *page_.add_bests() = lookup::Unpack(stored);
    *best.mutable_target() = *stored.second.target;
    *best.mutable_usage() = stored.second.rules->usage();
    bytes_ += best.ByteSizeLong();
  }

  const v1::ListBestsRequest& request_;
  std::string_view name_owner_;
  std::string start_;
  int size_ = 0;
  std::optional<lookup::ConfigFilter> job_;
  v1::ListBestsResponse page_;
  std::size_t bytes_ = 0;
};

}  // namespace

BestKey KeyOf(const v1::Best& best) {
  return {best.kernel_hash(), best.profile().empty() ? kDefaultProfile : best.profile(),
          best.target().device(), best.target().toolkit(), FromProto(best.workload())};
}

struct BestIndex::State {
  struct KernelEntry {
    std::unique_ptr<const lookup::KernelFacts> facts;
    std::size_t digest = 0;  // Of the rules as they were put.
    bool is_stale = false;
  };

  struct NamedBests {
    std::size_t count = 0;
    std::int64_t newest_job = 0;
  };

  // Without an owner for bests that have no series, and without a hash if no best has had the name.
  [[nodiscard]] lookup::NameMeaning MeaningOf(const std::string& name) const {
    const std::string prefix = KeyPrefix({name});
    std::vector<lookup::KernelVersion> versions;
    for (auto next = named_kernels.lower_bound(prefix);
         next != named_kernels.end() && next->first.starts_with(prefix); ++next) {
      versions.push_back({.hash = lookup::PartAfter(prefix, next->first), .facts = next->second});
    }
    if (const auto meaning = lookup::MeaningOfName(name, versions)) return *meaning;
    lookup::NameMeaning meaning;
    std::int64_t newest = -1;
    for (auto next = job_kernels.lower_bound(prefix);
         next != job_kernels.end() && next->first.starts_with(prefix); ++next) {
      if (next->second.newest_job <= newest) continue;
      newest = next->second.newest_job;
      meaning.kernel_hash = lookup::PartAfter(prefix, next->first);
    }
    return meaning;
  }

  // The kernel that a request is for, and the owner of the name that it gives or its job has.
  [[nodiscard]] lookup::NameMeaning MeaningOf(const auto& request, bool may_be_unknown) const {
    if (!request.has_job_name()) {
      return {.kernel_hash = request.kernel_hash(),
              .owner = request.has_job() ? MeaningOf(request.job().name()).owner : ""};
    }
    const lookup::NameMeaning meaning = MeaningOf(request.job_name());
    if (may_be_unknown || !meaning.kernel_hash.empty()) return meaning;
    RequireKeyPart(request.job_name(), "job_name");
    throw Error(Error::Code::kNotFound,
                fmt::format("no job named \"{}\" has a best", request.job_name()));
  }

  void AddKernel(const std::string& hash, KernelEntry kernel) {
    EraseKernel(hash);
    for (const lookup::KernelFacts::Name& name : kernel.facts->names()) {
      named_kernels[KeyPrefix({name.front()->rules().name(), hash})] = kernel.facts.get();
    }
    kernels.emplace(hash, std::move(kernel));
  }

  bool EraseKernel(const std::string& hash) {
    const auto kernel = kernels.find(hash);
    if (kernel == kernels.end()) return false;
    for (const lookup::KernelFacts::Name& name : kernel->second.facts->names()) {
      named_kernels.erase(KeyPrefix({name.front()->rules().name(), hash}));
    }
    kernels.erase(kernel);
    return true;
  }

  // If the profile is only that of a second objective, to the newest series of every name that has
  // bests in it: the profile of one such series. Else null.
  [[nodiscard]] const std::string* FirstProfileBehind(const std::string& hash,
                                                      const std::string& profile) const {
    const lookup::KernelFacts* facts = FactsOf(hash);
    const auto is_own = [&](const auto* series) { return series->rules().profile() == profile; };
    const auto is_of_profile = [&](const auto& name) { return is_own(name.front()); };
    if (facts == nullptr || std::ranges::all_of(facts->names(), is_of_profile)) return nullptr;
    std::map<std::pair<std::string_view, std::string_view>, const lookup::KnownSeries*> newest;
    for (const auto& [key, entry] : lookup::Under(entries, KeyPrefix({hash, profile}))) {
      const lookup::KnownSeries* series = facts->FindSeries(entry.series_id);
      if (series == nullptr) return nullptr;
      const lookup::KnownSeries*& of_name = newest[{series->owner, series->rules().name()}];
      if (of_name == nullptr || of_name->job_id < series->job_id) of_name = series;
    }
    if (newest.empty() || std::ranges::any_of(std::views::values(newest), is_own)) return nullptr;
    return &newest.begin()->second->rules().profile();
  }

  [[nodiscard]] std::string DefaultProfile(const std::string& hash) const {
    const std::string prefix = KeyPrefix({hash, kDefaultProfile});
    const auto usual = entries.lower_bound(prefix);
    if (usual != entries.end() && usual->first.starts_with(prefix) &&
        FirstProfileBehind(hash, kDefaultProfile) == nullptr) {
      return kDefaultProfile;
    }
    std::vector<std::string> profiles;
    for (const std::string& stored : lookup::PartsAfter(KeyPrefix({hash}), entries)) {
      const std::string* first = FirstProfileBehind(hash, stored);
      const std::string& profile = first == nullptr ? stored : *first;
      if (std::ranges::count(profiles, profile) == 0) profiles.push_back(profile);
    }
    if (profiles.size() <= 1) return profiles.empty() ? kDefaultProfile : profiles.front();
    throw BadInput(
        fmt::format("kernel {} has several profiles; give one of: {}", hash, Listed(profiles)),
        "profile");
  }

  Entries::iterator Erase(Entries::iterator stored) {
    const v1::Best best = lookup::Unpack(*stored);
    const auto count = job_kernels.find(KeyPrefix({best.job_name(), best.kernel_hash()}));
    if (--count->second.count == 0) job_kernels.erase(count);
    return entries.erase(stored);
  }

  [[nodiscard]] const lookup::KernelFacts* FactsOf(const std::string& hash) const {
    const auto kernel = kernels.find(hash);
    return kernel == kernels.end() ? nullptr : kernel->second.facts.get();
  }

  [[nodiscard]] lookup::Question QuestionOf(const v1::GetBestConfigRequest& request) const {
    const lookup::NameMeaning meaning = MeaningOf(request, /*may_be_unknown=*/false);
    BestKey key{std::string(meaning.kernel_hash), request.profile(), request.target().device(),
                request.target().toolkit(), FromProto(request.workload())};
    if (key.profile.empty()) key.profile = DefaultProfile(key.kernel_hash);
    RequireSound(key);
    const auto device = devices.find(key.device);
    return {.request = request,
            .facts = FactsOf(key.kernel_hash),
            .name_owner = meaning.owner,
            .recorded = device == devices.end() ? v1::Target::default_instance() : *device->second,
            .key = std::move(key)};
  }

  Entries entries;
  std::map<std::string, KernelEntry> kernels;  // Those that have rules, by hash.
  // These two are by a job's name and its kernel's hash.
  std::map<std::string, const lookup::KernelFacts*> named_kernels;
  std::map<std::string, NamedBests> job_kernels;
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
  entry.series_id = best.series_id();
  entry.precedence = best.precedence();
  entry.is_verified = best.verified() != v1::VERIFICATION_NONE;
  entry.is_shared = best.shared();
  entry.is_exact_only = best.has_failed_neighbour();
  entry.has_passed_neighbours = best.passed_neighbours() > 0;
  lookup::Pack(best, entry);

  std::string text = EntryKey(key, best.id());
  auto place = state_->entries.lower_bound(text);
  if (place != state_->entries.end() && place->first == text) place = state_->Erase(place);
  State::NamedBests& named = state_->job_kernels[KeyPrefix({best.job_name(), key.kernel_hash})];
  named = {.count = named.count + 1, .newest_job = std::max(named.newest_job, best.job_id())};
  state_->devices[key.device] = entry.target;
  state_->entries.emplace_hint(place, std::move(text), std::move(entry));
}

bool BestIndex::PutRules(const v1::KernelRules& rules) {
  if (rules.series().empty() && rules.evidence().empty() && !rules.has_asker()) {
    return state_->EraseKernel(rules.kernel_hash());
  }
  const std::size_t digest = std::hash<std::string>()(CanonicalBytes(rules));
  const auto known = state_->kernels.find(rules.kernel_hash());
  if (known != state_->kernels.end() && known->second.digest == digest) {
    known->second.is_stale = false;
    return false;
  }
  state_->AddKernel(rules.kernel_hash(),
                    {.facts = std::make_unique<lookup::KernelFacts>(rules), .digest = digest});
  return true;
}

void BestIndex::PutAll(BestSet set) {
  for (const v1::KernelRules& rules : set.rules) PutRules(rules);
  for (v1::Best& best : set.bests) Put(std::move(best));
}

void BestIndex::Erase(const BestKey& key, std::int64_t id) {
  const auto stored = state_->entries.find(EntryKey(key, id));
  if (stored != state_->entries.end()) state_->Erase(stored);
}

void BestIndex::MarkAllStale() {
  for (auto& [key, entry] : state_->entries) entry.is_stale = true;
  for (auto& [hash, kernel] : state_->kernels) kernel.is_stale = true;
}

void BestIndex::EraseStale() {
  for (auto next = state_->entries.begin(); next != state_->entries.end();) {
    next = next->second.is_stale ? state_->Erase(next) : std::next(next);
  }
  std::vector<std::string> stale;
  for (const auto& [hash, kernel] : state_->kernels) {
    if (kernel.is_stale) stale.push_back(hash);
  }
  for (const std::string& hash : stale) state_->EraseKernel(hash);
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
  return lookup::FindNearest(state_->entries, state_->QuestionOf(request));
}

std::vector<lookup::Fallback> BestIndex::Fallbacks(const v1::GetBestConfigRequest& request) const {
  return lookup::ListFallbacks(state_->entries, state_->QuestionOf(request));
}

v1::ListBestsResponse BestIndex::List(const v1::ListBestsRequest& request) const {
  const lookup::NameMeaning meaning = state_->MeaningOf(request, /*may_be_unknown=*/true);
  PageWriter page(request, meaning.owner);
  const auto add = [&](const std::string& hash) {
    return page.AddKernel(state_->entries, hash, state_->FactsOf(hash));
  };
  if (request.has_kernel_hash() || request.has_job_name()) {
    add(std::string(meaning.kernel_hash));
    return page.Take();
  }
  // Those that have only rules left still tell what a name means.
  for (std::string next = page.start();;) {
    const auto best = state_->entries.lower_bound(next);
    const auto kernel = state_->kernels.lower_bound(std::string(lookup::PartAfter("", next)));
    std::string hash(best == state_->entries.end() ? "" : lookup::PartAfter("", best->first));
    if (kernel != state_->kernels.end() && (hash.empty() || kernel->first < hash)) {
      hash = kernel->first;
    }
    if (hash.empty() || !add(hash)) return page.Take();
    next = lookup::EndOfPrefix(KeyPrefix({hash}));
  }
}

bool BestIndex::HasJobNamed(const std::string& name) const {
  return !state_->MeaningOf(name).kernel_hash.empty();
}

std::size_t BestIndex::size() const { return state_->entries.size(); }

}  // namespace tunefleet
