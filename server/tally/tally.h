#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/error.h"

namespace tunefleet::v1 {
enum BestChange : int;
enum JobState : int;
enum Match : int;
enum TrialStatus : int;
}  // namespace tunefleet::v1

// The server's counters and histograms (docs/watching.md). Every label is a word from a fixed list.
namespace tunefleet::server {

// Why the database did not serve.
enum class Trouble : std::uint8_t { kAway, kFull, kTimeout, kDenied };

// What one transaction did. It is counted only if that commits. Not thread-safe.
struct Tally {
  // Adds it to the metrics.
  void Publish() const;

  std::vector<v1::TrialStatus> trials{};  // Newly measured.
  std::size_t reused_trials = 0;
  std::vector<std::chrono::duration<double>> queue_waits{};  // Of the leases that were granted.
  std::size_t expired_leases = 0;
  std::vector<v1::JobState> ended_jobs{};
  std::vector<v1::BestChange> best_changes{};
};

// Times a transaction from its making to its end, so with its retries and its wait for a
// connection.
class TransactionTimer {
 public:
  TransactionTimer() = default;
  TransactionTimer(const TransactionTimer&) = delete;
  TransactionTimer& operator=(const TransactionTimer&) = delete;
  ~TransactionTimer();

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// These are thread-safe.

// `match` is unspecified if nothing was served.
void CountLookup(v1::Match match, std::chrono::nanoseconds duration);
void CountRefusedCall(Error::Code code);
void CountTrouble(Trouble trouble);

// When the server's certificate expires, in seconds since 1970. Without one, that is infinite.
void SetCertificateExpiry(double seconds);
[[nodiscard]] double CertificateExpiry();

// Makes every series exist, at zero, so that Prometheus sees its first rise.
void StartCounting();

}  // namespace tunefleet::server
