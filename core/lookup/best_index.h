#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "tunefleet/v1/best.pb.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet {

namespace lookup {
struct Fallback;
}  // namespace lookup

// What a miss is keyed by, and with its id a best.
struct BestKey {
  std::string kernel_hash;
  std::string profile;
  std::string device;
  std::string toolkit;
  Values workload;
};

[[nodiscard]] BestKey KeyOf(const v1::Best& best);

// Bests, with the rules of their kernels.
struct BestSet {
  std::vector<v1::Best> bests{};
  std::vector<v1::KernelRules> rules{};
};

struct Lookup {
  // What was asked for, with a job's name and the default profile resolved.
  BestKey key;
  // Whether the caller has a best under `key` itself. If not, the lookup is a miss.
  bool has_exact_best = false;
  // Unset if nothing suits the caller. `refusal` then says why.
  std::optional<v1::GetBestConfigResponse> response{};
  std::string encoded{};                    // The response, serialized. Empty if there is none.
  v1::Match match = v1::MATCH_UNSPECIFIED;  // The response's.
  std::string refusal{};
  std::string cause{};  // The end of `refusal`, without what was asked for.
};

// Bests in memory, and the rules of GetBestConfig (docs/lookups.md). What bests have in common is
// stored once. The const functions may be called from many threads at a time.
class BestIndex {
 public:
  BestIndex();
  BestIndex(BestIndex&&) noexcept;
  BestIndex& operator=(BestIndex&&) noexcept;
  ~BestIndex();

  // Replaces the best with the same key and id, if any. Throws Error if it has no kernel hash,
  // device or toolkit, or a bad workload.
  void Put(v1::Best best);

  // Replaces the kernel's rules, and returns whether they differ. Put them before the bests that
  // they govern. Throws Error for a value that is unset.
  bool PutRules(const v1::KernelRules& rules);

  void PutAll(BestSet set);

  // Does nothing if there is no such best.
  void Erase(const BestKey& key, std::int64_t id = 0);

  // To reload in place, without the memory for a second index: call MarkAllStale, put all bests
  // and rules that still exist, and call EraseStale. Lookups can go on in between.
  void MarkAllStale();
  void EraseStale();

  // Throws Error: kInvalidArgument for an incomplete request, or a default profile that is
  // ambiguous; kNotFound for a job's name that no best has had.
  [[nodiscard]] Lookup Find(const v1::GetBestConfigRequest& request) const;
  // The same without Lookup::response, which takes longer to build than the best does to find.
  [[nodiscard]] Lookup FindEncoded(const v1::GetBestConfigRequest& request) const;

  // See fallback.h. Of the request's workload, it reads only the names. Throws as Find does, and
  // kInvalidArgument if only a workload could tell which problem is meant.
  [[nodiscard]] std::vector<lookup::Fallback> Fallbacks(
      const v1::GetBestConfigRequest& request) const;

  // In order of key. A page has at most 1,000 bests, and fewer if they are large.
  [[nodiscard]] v1::ListBestsResponse List(const v1::ListBestsRequest& request) const;

  // Whether a job of this name has had a best, be it for a problem that the name no longer poses.
  [[nodiscard]] bool HasJobNamed(const std::string& name) const;

  [[nodiscard]] std::size_t size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet
