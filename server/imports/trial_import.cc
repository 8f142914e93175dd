#include "server/imports/trial_import.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "core/base/text.h"
#include "core/identity/kernel_hash.h"
#include "core/job/limits.h"
#include "core/space/space.h"
#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostImportBytes = std::size_t{1} << 30;
constexpr std::size_t kMostImportedSearches = 4 * kMaxWorkloads;
constexpr std::size_t kMostImportedMessageBytes = 64 << 10;
constexpr std::int64_t kLatestImportedSecond = 7'258'118'400;  // The year 2200.

void RequireImportedText(const std::string& text, std::size_t least, std::size_t most,
                         std::string_view what) {
  if (text.size() >= least && text.size() <= most && IsCleanText(text)) return;
  throw BadInput(fmt::format("{} must be {} to {} bytes of text", what, least, most));
}

void CheckImportedValues(const ValueMap& values, std::string_view what) {
  for (const auto& [name, value] : values) {
    RequireImportedText(name, 1, kMaxNameBytes, fmt::format("a name in {}", what));
    RequireImportedText(value.string_value(), 0, kMaxTextBytes, fmt::format("a value in {}", what));
  }
}

void CheckImportedParameters(const google::protobuf::RepeatedPtrField<v1::Parameter>& parameters) {
  if (parameters.empty() || std::cmp_greater(parameters.size(), kMaxSpaceParameters)) {
    throw BadInput(fmt::format("there must be 1 to {} parameters", kMaxSpaceParameters));
  }
  std::set<std::string> names;
  for (const v1::Parameter& parameter : parameters) {
    RequireImportedText(parameter.name(), 1, kMaxNameBytes, "a parameter's name");
    if (!names.insert(parameter.name()).second) {
      throw BadInput(fmt::format(R"(there are two parameters called "{}")", parameter.name()));
    }
    for (const v1::Value& value : parameter.values()) static_cast<void>(FromProto(value));
  }
}

void CheckImportedConfig(const ValueMap& config, const v1::Job& job) {
  for (const v1::Parameter& parameter : job.parameters()) {
    const auto value = config.find(parameter.name());
    if (value == config.end()) {
      throw BadInput(fmt::format(R"(its config has no value for "{}")", parameter.name()));
    }
    RequireImportedText(value->second.string_value(), 0, kMaxTextBytes, "a value in its config");
  }
  if (std::cmp_greater(config.size(), job.parameters_size())) {
    throw BadInput("its config has a value that is of no parameter");
  }
}

void CheckImportedMeasurement(const v1::Measurement& m, const std::string& objective) {
  if (m.status() == v1::TRIAL_STATUS_UNSPECIFIED || !v1::TrialStatus_IsValid(m.status())) {
    throw BadInput("it has no status that this server knows");
  }
  const auto is_finite = [](double number) { return std::isfinite(number); };
  if (!std::ranges::all_of(m.samples_ms(), is_finite) ||
      !std::ranges::all_of(std::array{m.time_ms(), m.time_low_ms(), m.time_high_ms(),
                                      m.compile_ms(), m.baseline_ms()},
                           is_finite)) {
    throw BadInput("its times must be finite");
  }
  const bool has_only_score =
      m.time_ms() == 0 && objective != "time_ms" && m.metrics().contains(objective);
  if (m.status() == v1::TRIAL_STATUS_OK && m.time_ms() <= 0 && !has_only_score) {
    throw BadInput("its time must be positive, since it is ok");
  }
  if (m.samples_ms_size() > kMaxSamples || m.sample_count() < 0 || m.dropped_samples() < 0) {
    throw BadInput(fmt::format("it must have 0 to {} samples", kMaxSamples));
  }
  for (const auto& [name, value] : m.metrics()) {
    RequireImportedText(name, 0, kMaxTextBytes, "a metric's name");
    if (!is_finite(value)) throw BadInput(fmt::format(R"(its metric "{}" is not finite)", name));
  }
  RequireImportedText(m.message(), 0, kMostImportedMessageBytes, "its message");
  RequireImportedText(m.output(), 0, kMostImportedMessageBytes, "its output");
}

std::string ImportedJobName(const v1::ImportTrialsRequest::Header& header) {
  if (!header.name().empty()) return header.name();
  const std::string stem = header.source().substr(0, header.source().find('.'));
  return stem.empty() ? "import" : stem;
}

}  // namespace

TrialImport::TrialImport(const v1::ImportTrialsRequest::Header& header)
    : promised_(header.trial_count()) {
  if (promised_ <= 0) throw BadInput("the first message needs a header with a trial_count");
  RequireImportedText(header.name(), 0, kMaxNameBytes, "the name");
  RequireImportedText(header.source(), 0, kMaxNameBytes, "the source");
  RequireImportedText(header.submitter(), 0, kMaxNameBytes, "the submitter");
  RequireImportedText(header.objective().metric(), 0, kMaxNameBytes, "the objective");
  if (!header.kernel_hash().empty() && !IsKernelHash(header.kernel_hash())) {
    throw BadInput(R"(the kernel hash must be "k1:" and 64 hex digits)");
  }
  CheckImportedParameters(header.parameters());
  import_.job.set_name(ImportedJobName(header));
  *import_.job.mutable_parameters() = header.parameters();
  *import_.job.mutable_objective() = header.objective();
  if (header.objective().metric().empty()) import_.job.mutable_objective()->set_metric("time_ms");
  import_.kernel_name = header.name();
  import_.kernel_hash = header.kernel_hash();
  import_.submitter = header.submitter();
  import_.dry_run = header.dry_run();
  import_.note = header.source().empty() ? "imported" : "imported from " + header.source();
}

void TrialImport::Add(const google::protobuf::RepeatedPtrField<v1::Trial>& trials) {
  for (const v1::Trial& trial : trials) {
    if (++count_ > promised_) {
      throw BadInput(fmt::format("there are more trials than the trial_count, {}", promised_));
    }
    try {
      AddTrial(trial);
    } catch (const Error& error) {
      throw BadInput(fmt::format("trial {}: {}", count_, error.what()));
    }
    if (bytes_ > kMostImportBytes) {
      throw BadInput(fmt::format("one import holds at most {} GiB, which {} trials fill; split it",
                                 kMostImportBytes >> 30, count_));
    }
  }
}

v1::ImportTrialsResponse TrialImport::Finish(Database& database) {
  if (count_ != promised_) {
    throw BadInput(fmt::format("the import ended after {} of {} trials", count_, promised_));
  }
  tallies_.clear();
  return database.Transact([this](Transaction& tx) { return SaveImport(tx, import_); });
}

void TrialImport::AddTrial(const v1::Trial& trial) {
  CheckImportedConfig(trial.config(), import_.job);
  CheckImportedMeasurement(trial.measurement(), import_.job.objective().metric());
  const google::protobuf::Timestamp& time = trial.finish_time();
  if (time.seconds() < 0 || time.seconds() > kLatestImportedSecond || time.nanos() < 0) {
    throw BadInput("its finish_time must be between 1970 and 2200");
  }
  Tally& tally = TallyFor(trial);
  const ImportedTrial& added = import_.searches[tally.search].trials.emplace_back(trial);
  if (!tally.configs.insert(added.config()).second) {
    throw BadInput(fmt::format("its config, {:.200}, has had a trial on this target and workload",
                               added.config()));
  }
  bytes_ += added.bytes() + added.config().size();
  OfferLeader(trial, tally);
}

TrialImport::Tally& TrialImport::TallyFor(const v1::Trial& trial) {
  const auto [entry, is_new] =
      tallies_.try_emplace({trial.device(), trial.toolkit(), FromProto(trial.workload())},
                           Tally{.search = import_.searches.size()});
  if (!is_new) return entry->second;
  RequireImportedText(trial.device(), 1, 2 * kMaxNameBytes, "its device");
  RequireImportedText(trial.toolkit(), 1, 2 * kMaxNameBytes, "its toolkit");
  CheckImportedValues(trial.workload(), "its workload");
  if (trial.workload().size() > kMaxWorkloadNames || tallies_.size() > kMostImportedSearches) {
    throw BadInput(fmt::format("there may be {} targets and workloads, with {} values each",
                               kMostImportedSearches, kMaxWorkloadNames));
  }
  v1::SearchStatus& status = import_.searches.emplace_back().status;
  status.set_device(trial.device());
  status.set_toolkit(trial.toolkit());
  *status.add_workloads()->mutable_values() = trial.workload();
  bytes_ += 2 * status.ByteSizeLong();
  return entry->second;
}

void TrialImport::OfferLeader(const v1::Trial& trial, Tally& tally) {
  const v1::Measurement& measurement = trial.measurement();
  if (measurement.status() != v1::TRIAL_STATUS_OK) return;
  const v1::Objective& objective = import_.job.objective();
  double value = measurement.time_ms();
  if (objective.metric() != "time_ms") {
    const auto metric = measurement.metrics().find(objective.metric());
    if (metric == measurement.metrics().end()) return;
    value = metric->second;
  }
  const double cost = objective.maximize() ? -value : value;
  if (tally.leader_cost && *tally.leader_cost <= cost) return;
  tally.leader_cost = cost;
  v1::Contender& leader = *import_.searches[tally.search].status.mutable_leader();
  *leader.mutable_config() = trial.config();
  leader.set_time_ms(measurement.time_ms());
  leader.set_objective(value);
}

}  // namespace tunefleet::server
