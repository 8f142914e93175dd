#include "core/search/joint_strategy.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/search/history.h"
#include "core/search/joint_auto.h"
#include "core/search/joint_ledger.h"

namespace tunefleet {
namespace {

// A Strategy for each member, asked in turn. All have one seed, so they open with the same configs.
class TurnTakingStrategy final : public JointStrategy {
 public:
  TurnTakingStrategy(std::string_view name, const JointSetup& setup)
      : ledger_(setup), covering_(setup.at_most.has_value()), blind_(!StrategyIsAdaptive(name)) {
    for (const JointMember& member : setup.members) {
      const std::uint64_t trials =
          std::min(member.budget, setup.max_configs.value_or(member.budget));
      strategies_.push_back(MakeStrategy(name, {.space = member.space,
                                                .seed = setup.seed,
                                                .budget = trials,
                                                .options = setup.options,
                                                .priors = member.priors}));
    }
    if (ledger_.size() > 1 && (covering_ || setup.max_configs)) unshared_.resize(ledger_.size());
  }

  std::optional<Proposal> Ask() override {
    const bool bounded = ledger_.ConfigsLeft() == 0;
    std::optional<Proposal> proposal;
    if (bounded || covering_) proposal = ShareFinished();
    if (!proposal && !bounded) proposal = AskNextMember();
    if (!proposal) return std::nullopt;
    for (const std::size_t member : proposal->members) Adopt(member, proposal->point);
    return proposal;
  }

  void Adopt(std::size_t member, const Point& point) override {
    if (ledger_.Start(member, point)) strategies_[member]->Adopt(point);
  }

  void Tell(std::size_t member, const Point& point, std::optional<double> cost) override {
    ledger_.Start(member, point);
    strategies_[member]->Tell(point, cost);
    if (unshared_.empty() || !ledger_.space(member).Contains(point)) return;
    unshared_[member].emplace(cost && std::isfinite(*cost) ? *cost : kFailedCost, point);
  }

  void Charge(std::size_t member, const Point& point, double compile_ms, double run_ms) override {
    strategies_[member]->Charge(point, compile_ms, run_ms);
  }

  void Refund(std::size_t member, const Point& point) override { ledger_.Refund(member, point); }
  void TellSecond(std::size_t member, const Point& point, double cost) override {
    strategies_[member]->TellSecond(point, cost);
  }

  void Close(std::size_t member) override { ledger_.Close(member); }

 private:
  std::size_t NextTurn() { return std::exchange(turn_, (turn_ + 1) % ledger_.size()); }

  // The config also goes to each member that would come to it anyway, or likes it as well as any.
  std::optional<Proposal> AskNextMember() {
    for (std::size_t turns = 0; turns < ledger_.size(); ++turns) {
      const std::size_t asked = NextTurn();
      if (ledger_.TrialsLeft(asked) == 0) continue;
      const std::optional<Point> point = strategies_[asked]->Ask();
      if (!point) continue;
      Proposal proposal{.point = *point, .members = {}};
      for (std::size_t member = 0; member < ledger_.size(); ++member) {
        const bool wanted = member == asked || covering_ || blind_ || ledger_.Exhaustive(member);
        if (wanted && ledger_.Takes(member, *point)) proposal.members.push_back(member);
      }
      return proposal;
    }
    return std::nullopt;
  }

  // Each member in turn hands its best config to all that have not had it.
  std::optional<Proposal> ShareFinished() {
    for (std::size_t turns = 0; turns < unshared_.size(); ++turns) {
      std::multimap<double, Point>& results = unshared_[NextTurn()];
      while (!results.empty()) {
        Proposal proposal{.point = std::move(results.extract(results.begin()).mapped()),
                          .members = {}};
        for (std::size_t member = 0; member < ledger_.size(); ++member) {
          if (ledger_.Takes(member, proposal.point)) proposal.members.push_back(member);
        }
        if (!proposal.members.empty()) return proposal;
      }
    }
    return std::nullopt;
  }

  JointLedger ledger_;
  bool covering_;
  bool blind_;
  std::vector<std::unique_ptr<Strategy>> strategies_;
  // Each member's results by cost, until the others are offered them. Empty if they never will be.
  std::vector<std::multimap<double, Point>> unshared_;
  std::size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<JointStrategy> MakeJointStrategy(std::string_view name, const JointSetup& setup) {
  if (setup.members.size() > 1 && CanonicalStrategyName(name) == "auto")
    return MakeJointAuto(setup);
  return std::make_unique<TurnTakingStrategy>(name, setup);
}

}  // namespace tunefleet
