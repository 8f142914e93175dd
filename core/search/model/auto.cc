// Bayesian optimisation: propose the candidate that a Gaussian process expects to improve most on
// the best result. docs/internals.md gives the method.

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "core/search/kinds.h"
#include "core/search/model/candidate_pool.h"
#include "core/search/model/surrogate.h"
#include "core/search/model/warm_start.h"
#include "core/search/neighbors.h"

namespace tunefleet {
namespace {

class ModelSearch final : public Proposer {
 public:
  ModelSearch(const SearchContext& search, const Options& options, std::span<const Prior> priors)
      : search_(search),
        priors_(priors.begin(), priors.end()),
        opening_trials_(options.Count("popsize")),
        pool_size_(options.Count("candidates")),
        exploration_(static_cast<float>(options.Number("exploration"))),
        thrift_(static_cast<float>(options.Number("thrift"))),
        cold_({search.space.parameters(), Encoding::PowersOfTwo::kFavored}),
        neutral_({search.space.parameters(), Encoding::PowersOfTwo::kIgnored}),
        ratios_({search.space.parameters(), Encoding::PowersOfTwo::kFavored,
                 Encoding::Ratios::kSeen}) {}

  std::optional<Point> Propose() override {
    ReadPriors();
    for (const Point& champion : warm_->champions()) {
      if (!search_.history.Contains(champion)) return champion;
    }
    if (OnTrust() && !control_) {
      control_ = DrawRegular(search_, cold_.encoding());
      if (!search_.history.Contains(*control_)) return control_;
    }
    if (OnTrust() && ControlLeads()) EndTrust();
    if (!surrogate_ || !surrogate_->CatchUp()) Refit();
    if (surrogate_->candidates().empty()) return std::nullopt;

    const bool opening = search_.history.finished().size() < opening_trials_;
    if (opening && !guided_) return Scatter();
    for (const Point& leader : surrogate_->Leaders(kLeaders)) Surround(leader);
    // In a large space the pool is sparse, so climb from its top.
    Point point = Top(opening);
    for (int climbs = 0; climbs < kMaxClimbs && Surround(point); ++climbs) point = Top(opening);
    return point;
  }

  std::vector<float> Rate(std::span<const Point> points) override {
    if (!Prepare()) return {};
    surrogate_->AddCandidates(points);
    const Eigen::ArrayXf promise = surrogate_->LogImprovement(exploration_);
    const float most = promise.maxCoeff();
    std::vector<float> shares;
    for (const Point& point : points) {
      const std::optional<Eigen::Index> row = surrogate_->CandidateRow(point);
      shares.push_back(row ? std::exp(promise[*row] - most) : 0);
    }
    return shares;
  }

  std::vector<Point> Favorites(std::size_t count) override {
    if (!Prepare()) return {};
    Eigen::ArrayXf promise = LogPromise();
    std::vector<Point> favorites;
    for (Eigen::Index row = 0; favorites.size() < count && std::isfinite(promise.maxCoeff(&row));) {
      favorites.push_back(surrogate_->candidates()[row]);
      promise[row] = -INFINITY;
    }
    return favorites;
  }

 private:
  static constexpr std::size_t kLeaders = 5;
  static constexpr int kMaxClimbs = 2;

  void ReadPriors() {
    if (warm_) return;
    warm_ = std::make_unique<WarmStart>(search_.space, std::exchange(priors_, {}), search_.random);
  }

  // Brings the model up to date. False if it has too few results to go by, or nothing to rate.
  bool Prepare() {
    if (search_.history.finished().size() < opening_trials_) return false;
    ReadPriors();
    if (!surrogate_ || !surrogate_->CatchUp()) Refit();
    for (const Point& leader : surrogate_->Leaders(kLeaders)) Surround(leader);
    return !surrogate_->candidates().empty();
  }

  [[nodiscard]] Eigen::ArrayXf LogPromise() const {
    return surrogate_->LogImprovement(Exploration()) - thrift_ * surrogate_->LogEffort();
  }

  void Refit() {
    std::vector<Point> pool = DrawCandidates(search_, cold_.encoding(), pool_size_);
    pool.insert(pool.end(), warm_->favorites().begin(), warm_->favorites().end());
    guided_ = PriorsGuideNextModel();
    surrogate_.reset();
    surrogate_ = std::make_unique<Surrogate>(search_, guided_ ? *warm_ : Unguided(), pool);
    surrounded_.clear();
  }

  // Priors lead at first, unchecked but for one random config, the control.
  [[nodiscard]] bool OnTrust() const {
    constexpr std::size_t kResultsOnTrust = 11;
    return !warm_->cold() && !doubted_ && search_.history.finished().size() < kResultsOnTrust;
  }

  // Ranks alone cannot show that all of the priors' picks are poor. Losing to the control does.
  [[nodiscard]] bool ControlLeads() const {
    const std::vector<Outcome> leaders = search_.history.Leaders(2);
    return leaders.size() == 2 && leaders[0].point == control_ && leaders[0].cost < leaders[1].cost;
  }

  // Opens again as a cold search would, with the control as its first trial.
  void EndTrust() {
    doubted_ = true;
    opening_trials_ += search_.history.finished().size() - 1;
    surrogate_.reset();
    guided_ = true;  // So that the next model is a cold one.
  }

  // After their time on trust, priors get every other model, and only while the results bear them
  // out: the optimum may be where no other device has it.
  bool PriorsGuideNextModel() {
    if (warm_->cold()) return false;
    return OnTrust() || (!guided_ && warm_->AgreesWith(SomeResults()));
  }

  // The plain model is a guess too. Another takes over while it predicts the results clearly
  // better.
  const WarmStart& Unguided() {
    constexpr std::size_t kResultsToJudge = 32;
    constexpr float kClearlyLess = 0.9F;
    if (search_.history.finished().size() < kResultsToJudge) return cold_;
    const TrainingSet results = SomeResults();
    const WarmStart* best = &cold_;
    float least = kClearlyLess * cold_.Misfit(results);
    // Ratios are many features, which a short search has no time to sort out.
    constexpr std::uint64_t kShortSearch = 100;
    for (const WarmStart* other : {&neutral_, &ratios_}) {
      if (other == &ratios_ && search_.budget <= kShortSearch) continue;
      const float misfit = other->Misfit(results);
      if (misfit < least) best = other;
      least = std::min(least, misfit);
    }
    return *best;
  }

  TrainingSet SomeResults() {
    constexpr std::size_t kResultsCompared = 128;
    return BestAndRandom(RankedOutcomes(search_.history), kResultsCompared, search_.random);
  }

  // A front is many configs, so every other trial goes to filling it in where it is known to be.
  [[nodiscard]] float Exploration() const {
    constexpr float kShareWhenFilling = 0.25F;
    const History& history = search_.history;
    const bool filling = history.has_second_costs() && history.started().size() % 2 == 0;
    return filling ? kShareWhenFilling * exploration_ : exploration_;
  }

  // Before there are results to go by, the priors alone decide.
  [[nodiscard]] Point Top(bool opening) const {
    Eigen::Index row = 0;
    if (opening) {
      surrogate_->Expected().maxCoeff(&row);
    } else {
      LogPromise().maxCoeff(&row);
    }
    return surrogate_->candidates()[row];
  }

  // Adds the config's neighbours to the pool. False if there were no new ones.
  bool Surround(const Point& point) {
    if (!surrounded_.insert(point).second) return false;
    const std::size_t before = surrogate_->candidates().size();
    surrogate_->AddCandidates(Neighbors(search_.space, point, Reach::kAnyValue, search_.random));
    return surrogate_->candidates().size() > before;
  }

  // Of two draws that favour what is expected to do well, the one less like the configs so far. The
  // least like of many would be a corner of the space.
  Point Scatter() {
    constexpr int kDraws = 2;
    constexpr float kFavor = 4;
    const Eigen::ArrayXf expected = surrogate_->Expected();
    const float highest = expected.maxCoeff();
    std::vector<double> totals;
    double total = 0;
    for (const float value : expected) {
      total += std::exp(kFavor * (value - highest));
      totals.push_back(total);
    }
    std::vector<Eigen::Index> rows(kDraws);
    for (Eigen::Index& row : rows) {
      row = std::ranges::upper_bound(totals, total * search_.random.Uniform()) - totals.begin();
    }
    const Eigen::ArrayXf variance = surrogate_->Variance();
    const auto variance_at = [&](Eigen::Index row) { return variance[row]; };
    return surrogate_->candidates()[std::ranges::max(rows, {}, variance_at)];
  }

  SearchContext search_;
  std::vector<Prior> priors_;  // Until the first proposal, which turns them into `warm_`.
  std::size_t opening_trials_;
  std::size_t pool_size_;
  float exploration_;
  float thrift_;
  WarmStart cold_;
  WarmStart neutral_;  // As `cold_`, but blind to powers of two.
  WarmStart ratios_;   // As `cold_`, but it sees the ratios of parameters.
  std::unique_ptr<WarmStart> warm_;
  std::unique_ptr<Surrogate> surrogate_;
  std::optional<Point> control_;
  bool doubted_ = false;
  bool guided_ = false;  // Whether `surrogate_` rests on `warm_`.
  std::unordered_set<Point, PointHash> surrounded_;
};

std::unique_ptr<Proposer> MakeModelSearch(const SearchContext& search, const Options& options,
                                          std::span<const Prior> priors) {
  return std::make_unique<ModelSearch>(search, options,
                                       priors.first(std::min(priors.size(), kMaxPriors)));
}

}  // namespace

StrategyKind AutoKind() {
  return {
      .name = "auto",
      .aliases = {"bayes_opt", "bayesian"},
      .options = {CountOption("popsize", 4, 1, 10000), CountOption("candidates", 1000, 10, 20000),
                  NumberOption("exploration", 2.4, 0.01, 100), NumberOption("thrift", 1, 0, 10)},
      .uses_priors = true,
      .make = MakeModelSearch};
}

}  // namespace tunefleet
