#pragma once

#include <string>
#include <vector>

#include "client/display/json.h"
#include "client/report/effects.h"
#include "client/report/overview.h"
#include "client/report/shown_search.h"

namespace tunefleet::client {

// What has been worked out about one search.
struct Analysis {
  const ShownSearch* search = nullptr;
  std::string label;  // Its place, with its source if another search has the same place.
  Effects effects;
  Spread spread;
  std::vector<std::string> findings;
};

// The report on the searches of some jobs and recordings.
class Report {
 public:
  explicit Report(std::vector<ShownSource> sources);  // There is at least one.
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  // One page that needs nothing but a browser.
  [[nodiscard]] std::string Html() const;

  // The `searches` of `report --json`. Its names are kept for good, unlike those inside the page.
  [[nodiscard]] Json SearchesJson() const;

  [[nodiscard]] const std::vector<Analysis>& analyses() const { return analyses_; }

 private:
  std::vector<ShownSource> sources_;
  std::vector<Analysis> analyses_;
};

}  // namespace tunefleet::client
