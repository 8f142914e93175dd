#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/search/strategy.h"

namespace tunefleet::library {

// include/tunefleet/online_tuner.h explains the fields.
struct OnlineSettings {
  std::string strategy;
  Values strategy_options;
  std::uint64_t seed = 0;
  int max_runs = 50;
  int warmup_steps = 1;
  int steps_per_run = 3;
};

using SectionTimes = std::map<std::string, double>;

// Decides which config each step of a program gets: one run after another, then a final among the
// leaders, then the winner. It reads no clock. Not thread-safe.
class OnlineSearch {
 public:
  enum class Status : std::uint8_t { kOk, kFailed, kBadTiming };
  struct Run {
    Values config;
    Status status = Status::kOk;
    int steps = 0;
    double time_ms = 0;  // From the final, if it took part.
    Values sections_ms{};
  };

  // `first` is tried first, if it is in the space. Throws Error for bad settings.
  OnlineSearch(Space space, OnlineSettings settings, const Values& first);

  // The config of the next step. Throws Error if every config has failed.
  [[nodiscard]] const Values& Current() const;

  // Each ends a step with Current().
  void Record(double time_ms, const SectionTimes& sections_ms);
  void RecordFailure();

  [[nodiscard]] bool is_over() const { return phase_ == Phase::kOver; }

  // Those that have ended.
  [[nodiscard]] const std::deque<Run>& runs() const { return runs_; }

  // The winner once it is over, and until then the run that leads.
  [[nodiscard]] std::optional<std::size_t> Leader() const;

 private:
  enum class Phase : std::uint8_t { kRuns, kFinal, kOver };

  // Consecutive steps with one config.
  struct Turn {
    int steps = 0;
    std::vector<double> times_ms;
    std::map<std::string, std::vector<double>> sections_ms;
  };

  void StartRun(std::optional<Point> point);
  void StartFinal();
  void EndTurn(Status status);
  void EndRun(const Turn& turn, Status status);
  void EndFinalTurn(const Turn& turn, Status status);
  [[nodiscard]] bool HasClearlyLost() const;
  [[nodiscard]] std::vector<std::size_t> Ranking() const;

  std::shared_ptr<const Space> space_;
  OnlineSettings settings_;
  std::unique_ptr<Strategy> strategy_;

  Phase phase_ = Phase::kRuns;
  std::deque<Run> runs_;
  Turn turn_;
  Point point_;  // Of the run under way.
  Values config_;
  std::deque<std::size_t> final_turns_;  // The runs whose turns are still to come.
  std::map<std::size_t, std::vector<double>> final_times_ms_;
  std::optional<std::size_t> winner_;
};

}  // namespace tunefleet::library
