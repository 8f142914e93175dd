// `auto` for several members. Each has the model that its own search would have, and they take
// turns to name a config. Every other member then asks its model what that config promises, as a
// share of what its own favourite does, and has it timed too if that clears a bar. So members that
// are alike move together, and one that is like no other keeps its trials for itself.
// docs/benchmarks.md gives the scores.

#include "core/search/joint_auto.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/search/cover_proposer.h"
#include "core/search/history.h"
#include "core/search/joint_ledger.h"
#include "core/search/joint_likeness.h"
#include "core/search/kinds.h"
#include "core/search/model/prior_mapping.h"
#include "core/search/shuffled_space.h"

namespace tunefleet {
namespace {

// The best config of the member's most relevant prior.
std::optional<Point> ChampionOf(const JointMember& member) {
  if (member.priors.empty()) return std::nullopt;
  const MappedPrior mapped = MapPrior(member.priors.front(), member.space->parameters());
  if (std::ranges::count(mapped.unknown, false) == 0) return std::nullopt;
  for (const auto& [point, cost] : mapped.outcomes) {
    if (cost != kFailedCost && member.space->Contains(point)) return point;
  }
  return std::nullopt;
}

class JointAuto final : public JointStrategy {
 public:
  explicit JointAuto(JointSetup setup)
      : setup_(std::move(setup)),
        options_("auto", AutoKind().options, setup_.options),
        ledger_(setup_),
        random_(setup_.seed),
        histories_(ledger_.size()) {
    for (const JointMember& member : setup_.members) {
      members_.push_back(
          {.shuffled = {*member.space, random_.Next()}, .champion = ChampionOf(member)});
    }
    waiting_.resize(ledger_.size());
    std::iota(waiting_.begin(), waiting_.end(), 0);
    random_.Shuffle(waiting_);
    if (setup_.at_most && *setup_.at_most < ledger_.size()) {
      cover_.emplace(setup_, histories_, options_, random_);
    }
  }

  std::optional<Proposal> Ask() override {
    RenewModels();
    std::optional<Proposal> proposal = Choose();
    if (!proposal) return std::nullopt;
    for (const std::size_t member : proposal->members) Adopt(member, proposal->point);
    return proposal;
  }

  void Adopt(std::size_t member, const Point& point) override {
    if (!ledger_.Start(member, point)) return;
    histories_[member].Start(point);
    if (builds_.try_emplace(point).second) configs_.push_back(point);
  }

  void Tell(std::size_t member, const Point& point, std::optional<double> cost) override {
    if (!ledger_.space(member).Contains(point)) return;
    Adopt(member, point);
    histories_[member].Finish(point, cost && std::isfinite(*cost) ? *cost : kFailedCost);
    auto& [config, build] = *builds_.find(point);
    if (!std::exchange(build.done, true)) built_.push_back(&config);
  }

  void Charge(std::size_t member, const Point& point, double compile_ms, double run_ms) override {
    if (!ledger_.space(member).Contains(point) || !std::isfinite(compile_ms + run_ms)) return;
    Adopt(member, point);
    std::optional<double>& compiled_ms = builds_.at(point).compile_ms;
    if (!compiled_ms) compile_ms_.Add(compiled_ms.emplace(std::max(compile_ms, 0.0)));
    const double timing_ms = kFixedMsOfTrial + kWeightOfRun * std::max(run_ms, 0.0);
    members_[member].log_timing_ms.Add(std::log(timing_ms));
    if (!setup_.max_configs) histories_[member].Charge(point, *compiled_ms + timing_ms);
  }

  void TellSecond(std::size_t member, const Point& point, double cost) override {
    if (!std::isfinite(cost) || !ledger_.space(member).Contains(point)) return;
    histories_[member].SetSecondCost(point, cost);
  }

  void Refund(std::size_t member, const Point& point) override { ledger_.Refund(member, point); }
  void Close(std::size_t member) override { ledger_.Close(member); }

 private:
  static constexpr double kFixedMsOfTrial = 3;
  // These bound the time and memory of a proposal. With more members, the models go round.
  static constexpr std::size_t kMostModels = 20;
  static constexpr std::size_t kMostOffers = 256;

  struct Mean {
    double value = 0;
    double count = 0;

    void Add(double sample) { value += (sample - value) / ++count; }
  };

  struct Build {
    std::optional<double> compile_ms;
    bool done = false;
  };

  struct Member {
    ShuffledSpace shuffled;
    std::optional<Point> champion;
    Mean log_timing_ms = {};
    std::uint64_t last_turn = 0;
    std::vector<const Point*> offers = {};  // Built configs that it has not tried, oldest first.
    std::size_t built_read = 0;
  };

  struct Model {
    std::size_t member;
    std::unique_ptr<Proposer> proposer;
    std::vector<float> likeness = {};   // To each member.
    std::vector<std::size_t> kin = {};  // The few members that are most like it.
    std::size_t compare_at = 0;         // A count of its finished trials.
  };

  [[nodiscard]] std::size_t TrialsOf(std::size_t member) const {
    return histories_[member].started().size();
  }

  void RenewModels() {
    constexpr std::uint64_t kTurnsPerChange = 4;
    if (++turn_ % kTurnsPerChange == 0 && models_.size() == kMostModels && NextWaiting()) Retire(0);
    for (std::size_t index = models_.size(); index-- > 0;) {
      if (ledger_.TrialsLeft(models_[index].member) == 0) Retire(index);
    }
    while (models_.size() < kMostModels) {
      const std::optional<std::size_t> member = NextWaiting();
      if (!member) break;
      AddModel(*member);
    }
    for (Model& model : models_) {
      if (histories_[model.member].finished().size() >= model.compare_at) Compare(model);
    }
  }

  // A member that is like none of the modelled ones falls behind, and so is next.
  [[nodiscard]] std::optional<std::size_t> NextWaiting() const {
    std::optional<std::size_t> next;
    for (const std::size_t member : waiting_) {
      if (ledger_.TrialsLeft(member) == 0) continue;
      if (!next || TrialsOf(member) < TrialsOf(*next)) next = member;
    }
    return next;
  }

  void AddModel(std::size_t member) {
    std::erase(waiting_, member);
    const JointMember& given = setup_.members[member];
    const SearchContext search{*given.space, histories_[member], random_,
                               std::min(given.budget, setup_.max_configs.value_or(given.budget))};
    Compare(models_.emplace_back(Model{member, AutoKind().make(search, options_, given.priors)}));
  }

  void Retire(std::size_t index) {
    waiting_.push_back(models_[index].member);
    models_.erase(models_.begin() + static_cast<std::ptrdiff_t>(index));
  }

  void Compare(Model& model) const {
    constexpr std::size_t kMostKin = 8;
    constexpr float kLeastLikeness = 0.5F;
    const History& history = histories_[model.member];
    model.compare_at = history.finished().size() * 5 / 4 + 1;
    model.likeness.clear();
    model.kin.clear();
    for (std::size_t member = 0; member < histories_.size(); ++member) {
      model.likeness.push_back(Likeness(history, histories_[member]));
      if (member != model.member && model.likeness.back() >= kLeastLikeness)
        model.kin.push_back(member);
    }
    std::ranges::stable_sort(model.kin, std::greater(),
                             [&](std::size_t member) { return model.likeness[member]; });
    model.kin.resize(std::min(model.kin.size(), kMostKin));
  }

  std::optional<Proposal> Choose() {
    for (std::size_t member = 0; member < members_.size(); ++member) {
      const std::optional<Point>& champion = members_[member].champion;
      if (champion && ledger_.Takes(member, *champion)) return Share(member, {*champion});
    }
    // Members that keep in step have others to share with to the end.
    std::vector<Model*> order;
    for (Model& model : models_) order.push_back(&model);
    std::ranges::stable_sort(order, {}, [&](const Model* model) {
      return std::pair(TrialsOf(model->member), members_[model->member].last_turn);
    });
    for (Model* model : order) {
      if (std::optional<Proposal> proposal = TakeTurn(*model)) return proposal;
    }
    // `max_configs` is used up, and the modelled members have tried them all.
    for (const std::size_t member : waiting_) {
      if (ledger_.TrialsLeft(member) == 0 || OffersTo(member).empty()) continue;
      Retire(0);
      AddModel(member);
      return TakeTurn(models_.back());
    }
    return std::nullopt;
  }

  std::optional<Proposal> TakeTurn(Model& model) {
    std::vector<Point> choices;
    if (std::optional<Point> built = ChooseBuilt(model)) {
      choices.push_back(*std::move(built));
    } else if (ledger_.ConfigsLeft() == 0) {
      return std::nullopt;
    } else {
      choices = ChooseNew(model);
    }
    members_[model.member].last_turn = turn_;
    return Share(model.member, choices);
  }

  // A config that needs no compilation, if one is good enough: a winner of the member's kin, or the
  // one that promises most.
  std::optional<Point> ChooseBuilt(Model& model) {
    constexpr std::size_t kResultsToWin = 8;
    for (const std::size_t member : model.kin) {
      if (histories_[member].finished().size() < kResultsToWin) continue;
      const auto [winner, cost] = histories_[member].Leaders(1).front();
      if (cost != kFailedCost && ledger_.Takes(model.member, winner)) return winner;
    }
    const std::vector<Point> offers = OffersTo(model.member);
    const std::vector<float> shares = Rate(model, offers);
    const auto best = std::ranges::max_element(shares);
    if (best == shares.end()) return std::nullopt;
    const Point& point = offers[best - shares.begin()];
    float likeness = 0;
    for (const std::size_t member : model.kin) {
      if (histories_[member].Contains(point)) likeness = std::max(likeness, model.likeness[member]);
    }
    if (*best < Bar(model.member, likeness)) return std::nullopt;
    return point;
  }

  // The latest of the built configs that the member may still try.
  std::vector<Point> OffersTo(std::size_t member) {
    std::vector<const Point*>& offers = members_[member].offers;
    for (std::size_t& read = members_[member].built_read; read < built_.size(); ++read) {
      offers.push_back(built_[read]);
    }
    std::erase_if(offers, [&](const Point* point) { return !ledger_.Takes(member, *point); });
    const auto first = offers.end() - std::min<std::ptrdiff_t>(std::ssize(offers), kMostOffers);
    std::vector<Point> latest;
    for (auto offer = first; offer != offers.end(); ++offer) latest.push_back(**offer);
    // Under `max_configs`, the member may yet be left with nothing else.
    if (!setup_.max_configs) offers.erase(offers.begin(), first);
    return latest;
  }

  // The member's own choice. Where others have to make do with it, the runners-up too.
  std::vector<Point> ChooseNew(Model& model) {
    constexpr std::size_t kShortList = 8;
    std::optional<Point> own = cover_ ? cover_->Propose(configs_) : std::nullopt;
    for (std::size_t member = 0; own && member < members_.size(); ++member) {
      if (ledger_.Takes(member, *own)) return {*own};
    }
    own = model.proposer->Propose();
    while (!own || histories_[model.member].Contains(*own)) {
      own = members_[model.member].shuffled.Next();
    }
    if (Need(model.member) == 0) return {*own};
    std::vector<Point> favorites = model.proposer->Favorites(kShortList);
    // A choice that the model does not rate best has a purpose of its own.
    if (favorites.empty() || favorites.front() != *own) return {*own};
    return favorites;
  }

  // What each config promises the member, as a share of what its favourite does. Negative for one
  // that it may not try.
  std::vector<float> Rate(Model& model, const std::vector<Point>& points) {
    std::vector<Point> open;
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < points.size(); ++place) {
      if (!ledger_.Takes(model.member, points[place])) continue;
      open.push_back(points[place]);
      places.push_back(place);
    }
    std::vector<float> all(points.size(), -1);
    std::vector<float> shares;
    const bool decided = points.size() == 1 && Need(model.member) == 1;
    if (!open.empty() && !decided) shares = model.proposer->Rate(open);
    // A search that has just begun is glad of any config, unless it has priors to follow.
    shares.resize(open.size(), setup_.members[model.member].priors.empty() ? 1 : 0);
    for (std::size_t index = 0; index < open.size(); ++index) all[places[index]] = shares[index];
    return all;
  }

  // The share of the configs still to come that the member has to take, whatever they promise.
  [[nodiscard]] double Need(std::size_t member) const {
    if (cover_ || ledger_.Exhaustive(member)) return 1;
    const std::optional<std::uint64_t> configs = ledger_.ConfigsLeft();
    if (!configs) return 0;
    const std::uint64_t trials = ledger_.TrialsLeft(member);
    return trials >= *configs ? 1 : static_cast<double>(trials) / static_cast<double>(*configs);
  }

  // A member's first trials find most of its gain, so it gives up few of those. Later it relents:
  // the sooner, the more members there are to compile for, but never in a short search.
  [[nodiscard]] double Strictness(std::size_t member) const {
    constexpr std::uint64_t kShortestSearch = 200;
    constexpr double kManyMembers = 18;
    constexpr double kEarliestShare = 0.45;  // Of the search, by which it has relented halfway.
    constexpr double kLeast = 0.01;
    const double fewness = std::max(1.0, kManyMembers / static_cast<double>(members_.size()));
    const std::uint64_t length = std::max(setup_.members[member].budget, kShortestSearch);
    const double halfway = static_cast<double>(length) * kEarliestShare * fewness;
    return std::max(kLeast, 1 / (1 + std::pow(static_cast<double>(TrialsOf(member)) / halfway, 4)));
  }

  // The least share of its favourite's promise for which a member spends a trial on a config that
  // comes from one of this likeness.
  [[nodiscard]] double Bar(std::size_t member, float likeness) const {
    constexpr double kBarForStranger = 0.9;
    constexpr double kBarForKin = 0.7;
    constexpr float kLikenessOfTwins = 0.9F;
    const double kinship = std::clamp(likeness / kLikenessOfKin, 0.0F, 1.0F);
    double bar = likeness > kLikenessOfTwins ? 0 : std::lerp(kBarForStranger, kBarForKin, kinship);
    bar *= Strictness(member);
    if (setup_.max_configs || Need(member) == 1) return bar * (1 - Need(member));

    // And no config is worth a trial that promises less for its cost than the favourite, compiled.
    const Mean& log_timing_ms = members_[member].log_timing_ms;
    if (log_timing_ms.count == 0) return bar;
    const double timing_ms = std::exp(log_timing_ms.value);
    return std::max(bar, timing_ms / (timing_ms + compile_ms_.value));
  }

  // Proposes whichever of a member's choices serves all best, for each member on which it may win.
  Proposal Share(std::size_t chooser, const std::vector<Point>& choices) {
    std::vector<std::vector<float>> shares;
    std::vector<double> worths(choices.size());
    for (Model& model : models_) {
      shares.push_back(Rate(model, choices));
      const double say = model.member == chooser ? 1 : Need(model.member);
      for (std::size_t choice = 0; choice < choices.size(); ++choice) {
        worths[choice] +=
            say * setup_.members[model.member].weight * std::max(shares.back()[choice], 0.0F);
      }
    }
    const auto choice = std::ranges::max_element(worths) - worths.begin();

    std::vector<bool> wanted(members_.size());
    wanted[chooser] = true;
    for (std::size_t index = 0; index < models_.size(); ++index) {
      const Model& model = models_[index];
      if (shares[index][choice] >= Bar(model.member, model.likeness[chooser])) {
        wanted[model.member] = true;
      }
    }
    for (const std::size_t member : waiting_) {
      if (const Model* guide = GuideOf(member); guide && wanted[guide->member])
        wanted[member] = true;
    }
    Proposal proposal{.point = choices[choice], .members = {}};
    for (std::size_t member = 0; member < members_.size(); ++member) {
      if ((wanted[member] || Need(member) == 1 || members_[member].champion == proposal.point) &&
          ledger_.Takes(member, proposal.point)) {
        proposal.members.push_back(member);
      }
    }
    return proposal;
  }

  // The model that decides for a member that has none: the most alike, if it is alike enough.
  [[nodiscard]] const Model* GuideOf(std::size_t member) const {
    const auto likeness = [&](const Model& model) { return model.likeness[member]; };
    const auto guide = std::ranges::max_element(models_, {}, likeness);
    return guide != models_.end() && likeness(*guide) >= kLikenessOfKin ? &*guide : nullptr;
  }

  JointSetup setup_;
  Options options_;
  JointLedger ledger_;
  Random random_;
  std::vector<History> histories_;
  std::vector<Member> members_;
  std::vector<Model> models_;         // Oldest first.
  std::vector<std::size_t> waiting_;  // The members that have no model, longest first.
  std::optional<CoverProposer> cover_;
  std::uint64_t turn_ = 0;

  std::vector<Point> configs_;  // That any member has started.
  std::unordered_map<Point, Build, PointHash> builds_;
  std::vector<const Point*> built_;  // The keys of those that are done, in that order.
  Mean compile_ms_;
};

}  // namespace

std::unique_ptr<JointStrategy> MakeJointAuto(const JointSetup& setup) {
  return std::make_unique<JointAuto>(setup);
}

}  // namespace tunefleet
