#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "server/store/imports.h"

namespace tunefleet::server {

// One call of TuningService.ImportTrials. The trials wait in memory until the last has come, so a
// slow client holds no transaction open and a lost one leaves nothing behind. Every call throws
// Error for bad input. Not thread-safe.
class TrialImport {
 public:
  explicit TrialImport(const v1::ImportTrialsRequest::Header& header);

  void Add(const google::protobuf::RepeatedPtrField<v1::Trial>& trials);

  [[nodiscard]] v1::ImportTrialsResponse Finish(Database& database);

 private:
  // Of one of the import's searches.
  struct Tally {
    std::size_t search = 0;
    std::unordered_set<std::string> configs = {};
    std::optional<double> leader_cost = {};
  };

  void AddTrial(const v1::Trial& trial);
  Tally& TallyFor(const v1::Trial& trial);
  void OfferLeader(const v1::Trial& trial, Tally& tally);

  Import import_;
  std::int64_t promised_ = 0;
  std::int64_t count_ = 0;
  std::size_t bytes_ = 0;
  std::map<std::tuple<std::string, std::string, Values>, Tally> tallies_;
};

}  // namespace tunefleet::server
