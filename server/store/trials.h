#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// Where something ran.
struct Provenance {
  std::string host;
  std::string device_uuid;
  std::string driver;
};

// A trial's place in a search.
struct TrialSlot {
  std::int64_t search_id = 0;
  std::int64_t ordinal = 0;
  int workload_index = 0;
};

struct NewTrial {
  TrialSlot slot;
  std::int64_t problem_id = 0;
  std::string config;  // As ToJsonText gives it.
  std::string setup_key;
  std::string baseline_key;
  std::string inputs;  // As SaveNodeInputs gives it.
  const v1::Measurement& measurement;
  const Provenance& provenance;
};

void InsertTrials(Transaction& tx, const std::vector<NewTrial>& trials);

// A trial as planning needs it: without samples or output, and with only the start of its message.
struct StoredTrial {
  std::int64_t id = 0;
  std::string config;  // As ToJsonText gives it.
  std::string setup_key;
  std::string baseline_key;
  std::string device_uuid;
  v1::Measurement measurement;
  std::string inputs{};
};

struct PlacedTrial {
  TrialSlot slot;
  StoredTrial trial;
  bool reused = false;
};

// Gives trials that exist a place in another search.
void InsertReusedTrials(Transaction& tx, const std::vector<PlacedTrial>& trials);

// In order of ordinal and workload.
[[nodiscard]] std::vector<PlacedTrial> ReadSearchTrials(Transaction& tx, std::int64_t search_id,
                                                        const std::vector<std::int64_t>& ordinals);

// The search's failed trials of these configs, which are as ToJsonText gives them.
[[nodiscard]] std::vector<StoredTrial> ReadFailures(Transaction& tx, std::int64_t search_id,
                                                    const std::vector<std::string>& configs);

// One more than the highest ordinal that has a trial.
[[nodiscard]] std::int64_t ReadOrdinalEnd(Transaction& tx, std::int64_t search_id);

// The trials of the problem, also for other versions with the same code, under one of `drivers`
// whose outcome would be the same again, latest first: up to `most` of those with an id below
// `before_id`.
[[nodiscard]] std::vector<StoredTrial> ReadReusableTrials(Transaction& tx, std::int64_t problem_id,
                                                          const std::vector<std::string>& drivers,
                                                          std::int64_t before_id, std::size_t most);

// The latest of the problem's trials from before `time` that say something about their config,
// latest first. With `hints`, its hints instead, which have a status and a time alone.
[[nodiscard]] std::vector<StoredTrial> ReadTellingTrials(Transaction& tx, std::int64_t problem_id,
                                                         std::chrono::system_clock::time_point time,
                                                         bool hints);

// For a search in which nothing has compiled: its errors say nothing about their configs.
void ExcuseCompileErrors(Transaction& tx, std::int64_t search_id);

// Records that a trial's config failed in the latest final, wherever the trial is used.
void OverturnTrial(Transaction& tx, std::int64_t id, const v1::Measurement& failure);

// `request` has been checked.
void SaveHints(Transaction& tx, const v1::ReportHintsRequest& request);

// Their metrics are those that were recorded, without the job's own.
[[nodiscard]] v1::ListTrialsResponse ListTrials(Transaction& tx,
                                                const v1::ListTrialsRequest& request);

}  // namespace tunefleet::server
