#include "core/search/model/surrogate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/search/model/targets.h"

namespace tunefleet {
namespace {

constexpr std::size_t kMaxModeledFinished = 256;
constexpr std::size_t kMaxModeledPending = 96;
constexpr std::size_t kFirstFit = 8;
constexpr std::size_t kMaxTrialsPerFit = 64;
constexpr Eigen::Index kRoomForNeighbors = 2000;
constexpr Eigen::Index kSampleSize = 32;

std::size_t NextFit(std::size_t finished) {
  return std::max(kFirstFit, finished + std::clamp<std::size_t>(finished / 4, 3, kMaxTrialsPerFit));
}

// log(z * Phi(z) + phi(z)), the expected improvement of a standard normal with mean z over 0. With
// x = |z|, the tail is phi(x) * (1 - x * MillsRatio(x)), whose second factor is approximated to
// within 1%; unlike the textbook form it never rounds to 0, so that poor candidates keep an order.
Eigen::ArrayXf LogStandardImprovement(const Eigen::ArrayXf& z) {
  const Eigen::ArrayXf x = z.abs();
  const Eigen::ArrayXf factor = (1 + 0.36F * x) / (1 + x * (1.63F + x * (0.95F + 0.36F * x)));
  const Eigen::ArrayXf log_tail =
      factor.log() - (x.square() + std::log(2 * std::numbers::pi_v<float>)) / 2;
  const Eigen::ArrayXf log_gain = (x + log_tail.exp()).log();
  return (z > 0).select(log_gain, log_tail);
}

}  // namespace

// The part of the history that is modelled, and the covariance that fits it.
struct Surrogate::Selection {
  TrainingSet finished;
  ModelInputs inputs;
  std::vector<Point> pending;  // The latest.
  Covariance covariance;

  Selection(const SearchContext& search, const WarmStart& warm_start)
      : finished(BestAndRandom(RankedOutcomes(search.history), kMaxModeledFinished, search.random)),
        inputs(warm_start.Encode(finished.points)),
        covariance(warm_start.StartingCovariance()) {
    const std::vector<Point>& started = search.history.started();
    for (auto point = started.rbegin();
         point != started.rend() && pending.size() < kMaxModeledPending; ++point) {
      if (!search.history.CostOf(*point)) pending.push_back(*point);
    }
    if (finished.points.size() < kFirstFit) return;
    const Eigen::VectorXf residuals = RankTargets(finished.costs) - warm_start.Expected(inputs);
    covariance = FitCovariance(covariance, inputs, Centered(residuals));
  }
};

Surrogate::Surrogate(const SearchContext& search, const WarmStart& warm_start,
                     std::span<const Point> pool)
    : Surrogate(search, warm_start, pool, Selection(search, warm_start)) {}

Surrogate::Surrogate(const SearchContext& search, const WarmStart& warm_start,
                     std::span<const Point> pool, const Selection& selection)
    : history_(search.history),
      warm_start_(warm_start),
      posterior_(
          selection.covariance,
          selection.inputs.rows() + std::ssize(selection.pending) + Eigen::Index{kMaxTrialsPerFit},
          std::ssize(pool) + kRoomForNeighbors),
      started_read_(history_.started().size()),
      finished_read_(history_.finished().size()),
      refit_at_(NextFit(finished_read_)) {
  for (Eigen::Index row = 0; row < selection.inputs.rows(); ++row) {
    Start(selection.finished.points[row], selection.inputs.row(row));
    Finish(selection.finished.points[row]);
  }
  for (const Point& point : selection.pending) Start(point, warm_start_.Encode({&point, 1}));
  UpdateTargets();
  AddCandidates(pool);
}

bool Surrogate::CatchUp() {
  if (history_.finished().size() >= refit_at_ || posterior_.room_for_candidates() == 0)
    return false;
  for (; started_read_ < history_.started().size(); ++started_read_) {
    if (posterior_.room_for_tried() == 0) return false;
    const Point& point = history_.started()[started_read_];
    Start(point, warm_start_.Encode({&point, 1}));
  }
  for (; finished_read_ < history_.finished().size(); ++finished_read_) {
    const Point& point = history_.finished()[finished_read_].point;
    if (!tried_rows_.contains(point)) {
      if (posterior_.room_for_tried() == 0) return false;
      Start(point, warm_start_.Encode({&point, 1}));
    }
    Finish(point);
  }
  UpdateTargets();
  return taken_rows_.size() < candidates_.size();
}

void Surrogate::Start(const Point& point, const ModelInputs& input) {
  tried_rows_.emplace(point, posterior_.tried().rows());
  posterior_.Start(input);
  if (const auto row = candidate_rows_.find(point); row != candidate_rows_.end()) {
    taken_rows_.push_back(row->second);
  }
}

void Surrogate::Finish(const Point& point) {
  finished_rows_.push_back(tried_rows_.at(point));
  finished_.push_back(point);
  costs_.push_back(history_.CostOf(point).value_or(kFailedCost));
  second_costs_.push_back(history_.SecondCostOf(point));
  log_efforts_.push_back(static_cast<float>(std::log(history_.EffortOf(point).value_or(NAN))));
  posterior_.Finish(finished_rows_.back());
}

void Surrogate::UpdateTargets() {
  if (std::ssize(costs_) == targets_.size()) return;
  targets_ =
      RankTargets(history_.has_second_costs() ? DistancesFromFront(costs_, second_costs_) : costs_);
}

std::vector<Point> Surrogate::Leaders(std::size_t count) const {
  std::vector<Eigen::Index> rows(finished_.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [this](Eigen::Index row) { return -targets_[row]; });
  rows.resize(std::min(count, rows.size()));
  std::vector<Point> leaders;
  leaders.reserve(rows.size());
  for (const Eigen::Index row : rows) leaders.push_back(finished_[row]);
  return leaders;
}

void Surrogate::AddCandidates(std::span<const Point> points) {
  const std::size_t before = candidates_.size();
  const std::size_t capacity = before + posterior_.room_for_candidates();
  for (const Point& point : points) {
    if (candidates_.size() == capacity) break;
    if (!history_.Contains(point) &&
        candidate_rows_.try_emplace(point, candidates_.size()).second) {
      candidates_.push_back(point);
    }
  }
  if (candidates_.size() == before) return;
  const ModelInputs inputs = warm_start_.Encode(std::span(candidates_).subspan(before));
  posterior_.AddCandidates(inputs);
  if (before == 0) sample_ = inputs.topRows(std::min(inputs.rows(), kSampleSize));
  const Eigen::ArrayXf remoteness = posterior_.covariance().Remoteness(inputs, sample_);
  remoteness_.insert(remoteness_.end(), remoteness.begin(), remoteness.end());
}

std::optional<Eigen::Index> Surrogate::CandidateRow(const Point& point) const {
  const auto found = candidate_rows_.find(point);
  return found == candidate_rows_.end() ? std::nullopt : std::optional(found->second);
}

Eigen::ArrayXf Surrogate::Masked(Eigen::ArrayXf values) const {
  for (const Eigen::Index row : taken_rows_) values[row] = -std::numeric_limits<float>::infinity();
  return values;
}

Eigen::ArrayXf Surrogate::Expected() const {
  return Masked(warm_start_.Expected(posterior_.candidates()));
}

Eigen::ArrayXf Surrogate::Variance() const {
  return Masked(posterior_.Variance() /
                Eigen::ArrayXf::Map(remoteness_.data(), std::ssize(remoteness_)));
}

Eigen::ArrayXf Surrogate::LogEffort() const {
  const Eigen::Map<const Eigen::ArrayXf> efforts(log_efforts_.data(), std::ssize(log_efforts_));
  const Eigen::Array<bool, Eigen::Dynamic, 1> known = efforts.isFinite();
  if (!known.any()) return Eigen::ArrayXf::Zero(std::ssize(candidates_));
  const float typical = known.select(efforts, 0).sum() / static_cast<float>(known.count());
  // A compilation that was found in a cache says little of its neighbours, so no trial counts as
  // more than about seven times off.
  return posterior_.Mean(known.select(efforts - typical, 0).max(-2.0F).min(2.0F).matrix());
}

Eigen::ArrayXf Surrogate::LogImprovement(float exploration) const {
  const Eigen::VectorXf residuals =
      targets_ - warm_start_.Expected(posterior_.tried())(finished_rows_);
  const Eigen::ArrayXf gain = warm_start_.Expected(posterior_.candidates()).array() +
                              posterior_.Mean(Centered(residuals)) +
                              (residuals.mean() - targets_.maxCoeff());
  const Eigen::ArrayXf deviation = exploration * Variance().max(1e-6F).sqrt();
  return Masked(deviation.log() + LogStandardImprovement(gain / deviation));
}

}  // namespace tunefleet
