#include "server/tally/tally.h"

#include <atomic>
#include <limits>
#include <map>

#include "core/wire/words.h"
#include "platform/metrics/instruments.h"
#include "tunefleet/v1/job_status.pb.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::server {
namespace {

using metrics::Counter;
using metrics::Histogram;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// A counter for each value of an enum from `first` on, labelled with its word.
template <typename Enum>
std::map<Enum, Counter> CountersFrom(Enum first, const char* name, const char* label,
                                     const char* help) {
  std::map<Enum, Counter> counters;
  for (const std::string& word : WordsOf(*google::protobuf::GetEnumDescriptor<Enum>())) {
    const Enum value = FromWord<Enum>(word).value();
    if (value >= first) counters.emplace(value, Counter({name, help, {{label, word}}}));
  }
  return counters;
}

template <typename Enum>
void CountIn(const std::map<Enum, Counter>& counters, Enum value) {
  if (const auto found = counters.find(value); found != counters.end()) found->second.Add();
}

std::map<Error::Code, Counter> RefusalCounters() {
  using enum Error::Code;
  std::map<Error::Code, Counter> counters;
  for (const auto& [code, word] : {std::pair{kInvalidArgument, "invalid_argument"},
                                   {kNotFound, "not_found"},
                                   {kFailedPrecondition, "failed_precondition"},
                                   {kUnavailable, "unavailable"},
                                   {kUnauthenticated, "unauthenticated"},
                                   {kPermissionDenied, "permission_denied"},
                                   {kCancelled, "cancelled"},
                                   {kInternal, "internal"}}) {
    counters.emplace(
        code, Counter({"rpc_errors_total", "Calls that ended in an error.", {{"code", word}}}));
  }
  return counters;
}

std::map<Trouble, Counter> TroubleCounters() {
  using enum Trouble;
  std::map<Trouble, Counter> counters;
  for (const auto& [trouble, word] :
       {std::pair{kAway, "away"}, {kFull, "full"}, {kTimeout, "timeout"}, {kDenied, "denied"}}) {
    counters.emplace(trouble, Counter({"database_errors_total",
                                       "Transactions that the database did not serve.",
                                       {{"cause", word}}}));
  }
  return counters;
}

// Indexed by v1::Match.
std::vector<Counter> LookupCounters() {
  std::vector<Counter> counters;
  for (int match = 0; match < v1::Match_ARRAYSIZE; ++match) {
    const std::string word = match == 0 ? "none" : ToWord(static_cast<v1::Match>(match));
    counters.push_back(Counter({"lookups_total", "Lookups, by what matched.", {{"match", word}}}));
  }
  return counters;
}

struct ServerSeries {
  std::map<v1::TrialStatus, Counter> trials = CountersFrom(
      v1::TRIAL_STATUS_OK, "trials_total", "status", "Trials that were measured and stored.");
  Counter reused_trials{{"trials_reused_total", "Trials that a search took from an earlier one."}};
  Histogram queue_wait{
      {"queue_wait_seconds", "How long leases waited for an agent."}, 1ms, 10'000s};
  Counter expired_leases{{"leases_expired_total", "Leases taken back from agents that were lost."}};
  std::map<v1::JobState, Counter> ended_jobs =
      CountersFrom(v1::JOB_STATE_SUCCEEDED, "jobs_ended_total", "state", "Jobs that have ended.");
  std::map<v1::BestChange, Counter> best_changes = CountersFrom(
      v1::BEST_CHANGE_FIRST, "best_changes_total", "change", "Revisions of bests that were made.");
  Histogram transaction{{"database_transaction_seconds",
                         "How long transactions took, with the wait for a connection."},
                        250us,
                        10s};
  std::vector<Counter> lookups = LookupCounters();
  Histogram lookup{{"lookup_seconds", "How long lookups took inside the server."}, 10us, 100ms};
  std::map<Error::Code, Counter> refusals = RefusalCounters();
  std::map<Trouble, Counter> troubles = TroubleCounters();
};

std::atomic<double> certificate_expiry = std::numeric_limits<double>::infinity();

const ServerSeries& AllSeries() {
  static const auto* const kSeries = new ServerSeries;  // Threads may count during the exit.
  return *kSeries;
}

}  // namespace

void Tally::Publish() const {
  const ServerSeries& series = AllSeries();
  for (const v1::TrialStatus status : trials) CountIn(series.trials, status);
  series.reused_trials.Add(static_cast<double>(reused_trials));
  for (const auto wait : queue_waits) series.queue_wait.Observe(std::max(wait, wait.zero()));
  series.expired_leases.Add(static_cast<double>(expired_leases));
  for (const v1::JobState state : ended_jobs) CountIn(series.ended_jobs, state);
  for (const v1::BestChange change : best_changes) CountIn(series.best_changes, change);
}

TransactionTimer::~TransactionTimer() {
  AllSeries().transaction.Observe(std::chrono::steady_clock::now() - start_);
}

void CountLookup(v1::Match match, std::chrono::nanoseconds duration) {
  const ServerSeries& series = AllSeries();
  series.lookups.at(match).Add();
  series.lookup.Observe(duration);
}

void CountRefusedCall(Error::Code code) { CountIn(AllSeries().refusals, code); }

void CountTrouble(Trouble trouble) { CountIn(AllSeries().troubles, trouble); }

void SetCertificateExpiry(double seconds) { certificate_expiry = seconds; }

double CertificateExpiry() { return certificate_expiry; }

void StartCounting() { AllSeries(); }

}  // namespace tunefleet::server
