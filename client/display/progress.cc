#include "client/display/progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/display/phrases.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

// The rate is that of the last half minute, so it follows agents that come and go.
constexpr std::chrono::seconds kRateWindow{30};
constexpr std::size_t kFewestReadings = 8;
constexpr double kLongestForecastS = 365 * 86400.0;

std::int64_t Tried(const v1::TrialCounts& counts) { return counts.measured() + counts.reused(); }

bool HasTrialsAhead(const v1::SearchStatus& search) {
  return search.state() == v1::SEARCH_STATE_QUEUED || search.state() == v1::SEARCH_STATE_SEARCHING;
}

// Those of the searches that a large job's status leaves out.
std::int64_t UnlistedTrialsAhead(const v1::JobStatus& job) {
  if (job.searches_size() >= job.search_count()) return 0;
  std::int64_t ahead = job.trials().planned() - Tried(job.trials());
  for (const v1::SearchStatus& search : job.searches()) {
    ahead -= std::min(ahead, search.trials().planned() - Tried(search.trials()));
  }
  return ahead;
}

bool IsInFinal(const v1::SearchStatus& search) { return search.state() == v1::SEARCH_STATE_FINAL; }

}  // namespace

std::vector<std::string> Progress::Update(const v1::JobStatus& job, Time now) {
  std::vector<std::string> news;
  const auto tell_once = [&](const std::string& line) {
    if (told_.insert(line).second) news.push_back(OneLine(line));
  };
  for (const std::string& note : job.notes()) tell_once("note: " + note);
  for (const v1::SearchStatus& search : job.searches()) {
    tell_once(fmt::format("target: {}, {}", search.device(), search.toolkit()));
    for (const std::string& source : search.warm_start()) tell_once("warm start: " + source);
  }
  if (!job.waiting_for().empty() && job.waiting_for() != job_.waiting_for()) {
    news.push_back(OneLine("waiting for " + job.waiting_for()));
  }
  // Time in the queue says nothing about the rate.
  if (job_.state() != v1::JOB_STATE_RUNNING || !job_.waiting_for().empty()) readings_.clear();
  if (readings_.empty() || job.trials().measured() != readings_.back().measured) {
    readings_.push_back({now, job.trials().measured()});
  }
  while (readings_.size() > kFewestReadings && now - readings_.front().time > kRateWindow) {
    readings_.pop_front();
  }
  job_ = job;
  return news;
}

std::optional<double> Progress::TrialsPerSecond(Time now) const {
  if (readings_.size() < 2 || now <= readings_.front().time) return std::nullopt;
  const std::chrono::duration<double> elapsed = now - readings_.front().time;
  const std::int64_t measured = readings_.back().measured - readings_.front().measured;
  if (measured <= 0) return std::nullopt;
  return static_cast<double>(measured) / elapsed.count();
}

std::optional<std::chrono::nanoseconds> Progress::TimeLeft(Time now) const {
  const std::optional<double> rate = TrialsPerSecond(now);
  if (!rate) return std::nullopt;
  double left_s = static_cast<double>(UnlistedTrialsAhead(job_)) / *rate;
  for (const v1::SearchStatus& search : job_.searches()) {
    if (!HasTrialsAhead(search)) continue;
    double search_s =
        static_cast<double>(search.trials().planned() - Tried(search.trials())) / *rate;
    if (search.has_deadline()) {
      search_s = std::min(
          search_s, std::chrono::duration<double>(FromProto(search.deadline()) - now).count());
    }
    left_s += std::max(search_s, 0.0);
  }
  if (left_s > kLongestForecastS) return std::nullopt;
  return std::chrono::duration_cast<std::chrono::nanoseconds>(
      std::chrono::duration<double>(left_s));
}

std::string Progress::LeaderText() const {
  // Times of different searches cannot be compared, so show the first that is still at work.
  const v1::SearchStatus* shown = nullptr;
  for (const v1::SearchStatus& search : job_.searches()) {
    if (!search.has_leader()) continue;
    shown = &search;
    if (HasTrialsAhead(search) || IsInFinal(search)) break;
  }
  if (shown == nullptr) return "";
  const v1::Contender& leader = shown->leader();
  std::string text = ", best " + TimeText(leader.time_ms());
  if (leader.speedup() > 0) text += fmt::format(" ({})", SpeedupText(leader.speedup()));
  if (job_.searches_size() > 1 && shown->workloads_size() == 1 &&
      !shown->workloads(0).values().empty()) {
    text += " on " + ValuesText(FromProto(shown->workloads(0).values()));
  }
  return text + ": " + ValuesText(FromProto(leader.config()), order_);
}

std::string Progress::Line(Time now) const {
  const v1::TrialCounts& counts = job_.trials();
  std::string line =
      fmt::format("{}/{} trials", Tried(counts), std::max(counts.planned(), Tried(counts)));
  if (counts.reused() > 0) line += fmt::format(", {} reused", counts.reused());
  if (counts.failed() > 0) line += fmt::format(", {} failed", counts.failed());
  if (!job_.waiting_for().empty()) {
    line += ", waiting";
  } else if (job_.state() == v1::JOB_STATE_QUEUED) {
    line += ", queued";
  } else if (std::ranges::any_of(job_.searches(), HasTrialsAhead) ||
             UnlistedTrialsAhead(job_) > 0) {
    if (const auto rate = TrialsPerSecond(now)) {
      line +=
          *rate < 0.1 ? fmt::format(", {:.1f}/min", *rate * 60) : fmt::format(", {:.1f}/s", *rate);
    }
    if (const auto left = TimeLeft(now)) line += fmt::format(", {} left", DurationText(*left));
  } else if (std::ranges::any_of(job_.searches(), IsInFinal)) {
    line += ", timing the leaders";
  }
  return line + LeaderText();
}

std::string Progress::Bar(Time now, std::size_t width) const {
  const std::size_t cells = std::min<std::size_t>(width / 6, 24);
  const auto planned = static_cast<double>(std::max<std::int64_t>(job_.trials().planned(), 1));
  const double share = std::min(static_cast<double>(Tried(job_.trials())) / planned, 1.0);
  const auto full = static_cast<std::size_t>(share * static_cast<double>(cells));
  return OneLine(
      fmt::format("[{}{}] {}", std::string(full, '#'), std::string(cells - full, '-'), Line(now)),
      width);
}

}  // namespace tunefleet::client
