#include "server/scheduler/search/start_failures.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "core/base/random.h"
#include "core/job/misfit.h"

namespace tunefleet::server {
namespace {

constexpr std::int64_t kErrorsBeforeSuspicion = 3;
constexpr std::int64_t kErrorsThatProve = 8;
constexpr int kConfigsSampledForUnlike = 256;

// With these, a source or a compiler turns down a config's values. Few configs may be left.
constexpr auto kRefusalsOfValues = std::to_array<std::string_view>(
    {"#error", "static assert", "tatic_assert", "negative", "greater than zero", "too much",
     "too large", "exceed", "ptxas", "the compiler crashed", "MiB of memory"});

bool LogHas(const std::string& log, std::string_view text) {
  return log.find(text) != std::string::npos;
}

// Some compilers give the text of an #error without saying that it is one.
bool QuotesErrorDirective(const std::string& log, std::string_view source) {
  constexpr std::string_view kWord = "error ";
  for (std::size_t at = 0; (at = source.find(kWord, at + 1)) != std::string_view::npos;) {
    const std::size_t before = source.find_last_not_of(" \t", at - 1);
    if (before == std::string_view::npos || source[before] != '#') continue;
    const std::string_view text = source.substr(at + kWord.size());
    if (LogHas(log, text.substr(0, text.find_first_of("\r\n/\\")))) return true;
  }
  return false;
}

// Empty if the log turns down the config's values, or a build's does not say what is wrong. Later
// errors, and the lines that explain one, may quote the config.
std::string FirstMistake(const v1::Job& job, const std::string& log) {
  const auto is_in_log = [&](std::string_view text) { return LogHas(log, text); };
  const auto is_quoted = [&](const v1::SourceFile& file) {
    return QuotesErrorDirective(log, file.content());
  };
  const std::size_t error = std::min(log.find("error"), log.find("Error"));
  if ((error == std::string::npos && job.has_command()) ||
      std::ranges::any_of(kRefusalsOfValues, is_in_log) ||
      std::ranges::any_of(job.kernel().files(), is_quoted)) {
    return {};
  }
  const std::size_t start = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return log.substr(start, log.find('\n', start) - start);
}

}  // namespace

void StartFailures::Add(const v1::Job& job, const v1::Measurement& failure) {
  if (failure.blameless()) return;
  if (failure.status() == v1::TRIAL_STATUS_LAUNCH_ERROR) {
    // Others may come before the compiler has had its say.
    if (!failure.message().starts_with(kMisfitPrefix)) return;
    most_ = std::max(most_, ++counts_[failure.message()]);
  } else if (failure.status() != v1::TRIAL_STATUS_COMPILE_ERROR) {
    has_compiled_ = true;
  } else if (const std::string mistake = FirstMistake(job, failure.message()); !mistake.empty()) {
    most_ = std::max(most_, ++counts_[mistake]);
  }
}

bool StartFailures::SuspectsSource() const {
  return !has_compiled_ && most_ >= kErrorsBeforeSuspicion;
}

std::optional<std::int64_t> StartFailures::ProofOfBrokenSource() const {
  return !has_compiled_ && most_ >= kErrorsThatProve ? std::optional(most_) : std::nullopt;
}

std::optional<Point> MostUnlike(const Space& space, const std::set<Point>& tried) {
  // A value that was tried often counts for less than one that was tried once.
  const auto likeness = [&](const Point& point) {
    std::int64_t shared = 0;
    for (const Point& other : tried) {
      for (std::size_t i = 0; i < point.size(); ++i) shared += point[i] == other[i] ? 1 : 0;
    }
    return shared;
  };
  Random random(tried.size());
  std::vector<Point> candidates = {space.At(space.size() - 1)};
  for (int i = 0; i < kConfigsSampledForUnlike; ++i) candidates.push_back(space.Sample(random));
  std::erase_if(candidates, [&](const Point& point) { return tried.contains(point); });
  if (candidates.empty()) return std::nullopt;
  return std::ranges::min(candidates, {}, likeness);
}

}  // namespace tunefleet::server
