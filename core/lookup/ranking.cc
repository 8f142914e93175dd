#include "core/lookup/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/text.h"

namespace tunefleet::lookup {
namespace {

using Stored = Entries::value_type;

constexpr std::size_t kMostRefusalBytes = 1500;  // It travels in a gRPC trailer.

constexpr std::size_t kUsualResponseBytes = 1000;

struct Candidate {
  WorkloadDistance distance;
  bool has_other_toolkit = false;
  const Stored* stored = nullptr;

  // The lowest is tried first. The key settles ties, so that every server gives the same answer.
  [[nodiscard]] auto Rank() const {
    return std::tuple(distance, has_other_toolkit, -stored->second.publish_time_s,
                      std::string_view(stored->first));
  }
};

class Ranking {
 public:
  Ranking(const Entries& entries, const v1::GetBestConfigRequest& request, BestKey key,
          const v1::Target& recorded)
      : entries_(entries), request_(request), recorded_(recorded) {
    lookup_.key = std::move(key);
  }

  Lookup Run() && {
    const auto exact = entries_.find(KeyText(key()));
    if (exact != entries_.end()) exact_ = &*exact;
    lookup_.has_exact_best = exact_ != nullptr;
    const bool served =
        (exact_ != nullptr && Accepts(v1::MATCH_EXACT) && Offer(*exact_, v1::MATCH_EXACT)) ||
        OfferAll(v1::MATCH_NEAREST_WORKLOAD,
                 KeyPrefix({key().kernel_hash, key().profile, key().device, key().toolkit})) ||
        OfferAll(v1::MATCH_OTHER_TOOLKIT,
                 KeyPrefix({key().kernel_hash, key().profile, key().device})) ||
        OfferAll(v1::MATCH_SIMILAR_DEVICE, KeyPrefix({key().kernel_hash, key().profile}));
    if (!served) lookup_.refusal = CleanText(Refusal(), kMostRefusalBytes);
    return std::move(lookup_);
  }

 private:
  [[nodiscard]] const BestKey& key() const { return lookup_.key; }

  [[nodiscard]] bool Accepts(v1::Match match) const {
    return request_.accept().empty() ||
           std::ranges::find(request_.accept(), match) != request_.accept().end();
  }

  [[nodiscard]] v1::Match MatchOf(const Stored& stored) const {
    const v1::Target& target = *stored.second.target;
    if (&stored == exact_) return v1::MATCH_EXACT;
    if (target.device() == key().device) {
      return target.toolkit() == key().toolkit ? v1::MATCH_NEAREST_WORKLOAD
                                               : v1::MATCH_OTHER_TOOLKIT;
    }
    const std::string& given = request_.target().architecture();
    const std::string& architecture = given.empty() ? recorded_.architecture() : given;
    return !architecture.empty() && architecture == target.architecture() ? v1::MATCH_SIMILAR_DEVICE
                                                                          : v1::MATCH_UNSPECIFIED;
  }

  // Offers the bests under `prefix` that are this kind of match, nearest first, until one suits.
  bool OfferAll(v1::Match match, const std::string& prefix) {
    if (!Accepts(match)) return false;
    std::vector<Candidate> candidates;
    const auto end = entries_.lower_bound(EndOfPrefix(prefix));
    for (auto next = entries_.lower_bound(prefix); next != end; ++next) {
      const Entry& entry = next->second;
      if (MatchOf(*next) != match) continue;
      if (const auto distance = DistanceTo(key().workload, *entry.shape, entry.coordinates)) {
        candidates.push_back({*distance, entry.target->toolkit() != key().toolkit, &*next});
      }
    }
    // A heap, since the first nearly always suits.
    const auto later = [](const Candidate& a, const Candidate& b) { return a.Rank() > b.Rank(); };
    std::ranges::make_heap(candidates, later);
    for (; !candidates.empty(); candidates.pop_back()) {
      std::ranges::pop_heap(candidates, later);
      if (Offer(*candidates.back().stored, match)) return true;
    }
    return false;
  }

  // Makes it the answer if it suits the caller.
  bool Offer(const Stored& stored, v1::Match match) {
    const Entry& entry = stored.second;
    std::string encoded = EncodeConfig(entry);
    v1::GetBestConfigResponse part;
    part.ParseFromString(encoded);
    const v1::Target& own = match == v1::MATCH_SIMILAR_DEVICE ? recorded_ : *entry.target;
    Assessment assessment = entry.rules->Assess(
        {part.config(), request_.workload(), request_.target().limits(), own.limits()});
    // An exact match ran on this very workload and target, so it has the benefit of a doubt.
    if (assessment.objection.empty() && match != v1::MATCH_EXACT)
      assessment.objection = assessment.doubt;
    if (!assessment.objection.empty()) {
      if (first_objection_.empty()) first_objection_ = std::move(assessment.objection);
      return false;
    }
    part.clear_config();
    part.set_match(match);
    *part.mutable_launches() = std::move(assessment.launches);
    encoded.reserve(kUsualResponseBytes);
    part.AppendToString(&encoded);
    AppendBest(stored, encoded);
    lookup_.encoded = std::move(encoded);
    lookup_.match = match;
    return true;
  }

  [[nodiscard]] std::string Refusal() const {
    const std::string prefix = KeyPrefix({key().kernel_hash, key().profile});
    const auto other = entries_.lower_bound(prefix);
    if (other == entries_.end() || !other->first.starts_with(prefix)) {
      return fmt::format("kernel {} has no best for profile {}", key().kernel_hash, key().profile);
    }
    const auto describe = [](const BestKey& key) {
      return fmt::format("{} with {} ({})", key.device, key.toolkit,
                         key.workload.empty() ? "no workload" : ToText(key.workload));
    };
    const std::string head =
        fmt::format("no best of kernel {} suits {}", key().kernel_hash, describe(key()));
    if (!first_objection_.empty())
      return fmt::format("{}; for the nearest, {}", head, first_objection_);
    v1::Best example = Unpack(*other);
    *example.mutable_target() = *other->second.target;
    return fmt::format("{}; there is one for {}", head, describe(KeyOf(example)));
  }

  const Entries& entries_;
  const v1::GetBestConfigRequest& request_;
  const v1::Target& recorded_;
  const Stored* exact_ = nullptr;
  std::string first_objection_;
  Lookup lookup_;
};

}  // namespace

Lookup FindNearest(const Entries& entries, const v1::GetBestConfigRequest& request, BestKey key,
                   const v1::Target& recorded) {
  return Ranking(entries, request, std::move(key), recorded).Run();
}

}  // namespace tunefleet::lookup
