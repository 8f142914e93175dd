#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/space/space.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::server {

// Tells a source that compiles or fits the job with no config, as after a typo, from one whose
// first configs rightly fail. It hears of the failures that come before a search has a baseline.
class StartFailures {
 public:
  void Add(const v1::Job& job, const v1::Measurement& failure);

  // The same error keeps coming, and configs unlike those so far would show whether it always does.
  [[nodiscard]] bool SuspectsSource() const;

  // How many configs had the error that shows the source to be broken, if one does.
  [[nodiscard]] std::optional<std::int64_t> ProofOfBrokenSource() const;

 private:
  std::map<std::string, std::int64_t> counts_;  // By the compiler's first error.
  std::int64_t most_ = 0;
  bool has_compiled_ = false;
};

// A config that is not among `tried`, and has as many as it can of the values that they lack.
[[nodiscard]] std::optional<Point> MostUnlike(const Space& space, const std::set<Point>& tried);

}  // namespace tunefleet::server
