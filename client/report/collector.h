#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "client/report/shown_search.h"
#include "tunefleet/v1/job_status.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::client {

// Gathers what a server says of a job into the searches that a report shows.
class Collector {
 public:
  Collector(v1::JobStatus status, const v1::Job& job);

  // Each ignores what belongs to no search of the status. A final counts if its search succeeded.
  void Add(const v1::Trial& trial);
  void Add(const v1::Final& final);

  // One for each search of the status.
  [[nodiscard]] std::vector<ShownSearch> Finish() &&;

 private:
  // A config whose measurements are coming in.
  struct Entry {
    ShownTrial trial;
    std::vector<double> objectives{};  // One for each workload.
    std::size_t measured = 0;          // Workloads that it has run on.
  };
  struct Draft {
    ShownSearch search;
    std::vector<Entry> trials;
    std::map<Point, std::size_t> trial_indices;  // Only where a config has several trials.
    std::vector<Entry> finalists;
    double cost_seconds = 0;
    std::uint64_t budget = 0;  // The most configs that it may try; 0 if that is not known.
  };

  static void Absorb(const v1::Measurement& measurement, std::size_t workload, Entry& entry,
                     ShownSearch& search);
  [[nodiscard]] static bool IsObjectiveProportionalToTime(const Draft& draft);
  static void Score(Draft& draft);
  static void Disqualify(Draft& draft);

  v1::JobStatus status_;
  std::vector<Draft> drafts_;
  // The search and the workload's index in it, by device, toolkit and workload.
  std::map<std::tuple<std::string, std::string, Values>, std::pair<std::size_t, std::size_t>>
      places_;
};

}  // namespace tunefleet::client
