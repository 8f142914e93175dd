#include "client/report/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "client/display/phrases.h"
#include "client/report/crossing.h"
#include "client/report/noise.h"

namespace tunefleet::client {
namespace {

// Two trials were timed apart and briefly, so a smaller difference between them explains nothing.
constexpr double kNotableFactor = 1.05;
constexpr double kNotableDrift = 1.2;
constexpr std::size_t kMostReasons = 3;
constexpr std::size_t kMostNamedDifferences = 3;
constexpr double kPoorFit = 0.5;

// A page has the signs that a terminal may lack.
std::string FactorText(double factor) {
  std::string text = SpeedupText(factor);
  return text.replace(text.size() - 1, 1, "×");
}

std::string TypesetTime(double time_ms) {
  std::string text = TimeText(time_ms);
  return text.ends_with("us") ? text.replace(text.size() - 2, 1, "µ") : text;
}

std::string ListText(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  return text;
}

std::int64_t CountBreaches(const ShownSearch& search) {
  return std::ranges::count_if(search.trials, [](auto& trial) { return !trial.breach.empty(); });
}

class Narrator {
 public:
  Narrator(const ShownSearch& search, const Effects& effects, const Spread& spread)
      : search_(search),
        goal_(search.goal),
        effects_(effects),
        spread_(spread),
        has_ratios_(search.HasRatios()),
        winner_(*search.FindContender(search.winner)),
        winners_trial_(*TrialOfWinner(search)),
        title_(search.from_final ? "winner" : "leader"),
        baseline_(search.implied_baseline ? "the first config" : "the baseline") {}

  [[nodiscard]] std::string Outcome() const {
    const std::string text = fmt::format("The {} {}", title_, Has(winner_.value));
    const ShownTrial* baseline = search_.FindContender(search_.baseline);
    if (baseline == nullptr) return text + ".";
    if (baseline == &winner_) {
      return text + (spread_.count > 1 || breaches_ > 0
                         ? fmt::format(". It is {} itself.", baseline_)
                         : ". No other config ran.");
    }
    if (goal_.unit == Goal::Unit::kSpeedup) return text + " over " + baseline_ + ".";
    // A baseline that is ahead is not behind, but need not tie.
    const bool ties = IsClearlyBehind(search_, *baseline) == false &&
                      !AreIntervalsApart(search_, *baseline, winner_);
    std::string remark = ties ? ", which the samples cannot tell from noise" : "";
    if (!baseline->breach.empty()) remark = ", which " + baseline->breach;
    return fmt::format("{}. That is {} than {} ({}){}.", text,
                       Comparative(winner_.value, baseline->value), baseline_,
                       ValueText(baseline->value), remark);
  }

  [[nodiscard]] std::string Margin() const {
    std::vector<const ShownTrial*> rivals;
    for (const ShownTrial& contender : search_.contenders) {
      if (contender.has_value() && contender.breach.empty() && &contender != &winner_)
        rivals.push_back(&contender);
    }
    if (rivals.empty()) return "";
    const ShownTrial& next = *rivals.front();
    const std::string rival = fmt::format("({})", DifferenceText(next.point));
    const std::string gap = Comparative(next.value, winner_.value);
    if (goal_.IsBetter(next.value, winner_.value)) {
      return fmt::format(
          "Another config {} was {} in the final. But {}.", rival, gap,
          !search_.in_cover ? "a stored best gives way only to a clear win, and a config cannot "
                              "win if it is revoked or outside this job's space"
                            : "only the few configs that serve all workloads between them can win");
    }
    const std::string opening = fmt::format("The runner-up {} is {}", rival, gap);
    const std::optional<bool> is_clear = IsClearlyBehind(search_, next);
    if (!is_clear) {
      return opening + (goal_.follows_time
                            ? ". Without samples, there is no telling whether that is noise."
                            : fmt::format(". The samples are of the time alone, so they cannot "
                                          "tell how much noise {} has.",
                                          goal_.name));
    }
    const std::string caution =
        search_.from_final ? ""
                           : " These are trials, timed at different moments, and the best of many "
                             "is partly lucky: only a final confirms a winner.";
    const auto ties = std::ranges::count_if(
        rivals, [&](const ShownTrial* other) { return IsClearlyBehind(search_, *other) == false; });
    if (*is_clear) {
      return fmt::format(
          "{}, which is beyond the noise{}.{}", opening,
          AreIntervalsApart(search_, winner_, next) ? "" : ", though how far is uncertain",
          caution);
    }
    if (ties == 1) return opening + ": within the noise, so the two tie." + caution;
    return fmt::format("{}: within the noise. {} {} configs tie with the {}.{}", opening,
                       search_.from_final ? "In the final," : "At least", ties, title_, caution);
  }

  // Only trials that differ from the winner in one parameter show what that parameter does.
  [[nodiscard]] std::string Reasons() const {
    std::vector<std::pair<double, std::string>> reasons;
    std::vector<std::string> idle;
    std::vector<std::string> fatal;
    std::vector<std::string> unknown;
    for (const Effect& effect : effects_.parameters) {
      const std::string& name = search_.parameters[effect.parameter].name;
      const ShownTrial* other = effect.reverted;
      if (other == nullptr || !IsNotablyWorse(*other)) other = effect.best_neighbor;
      if (other == nullptr) {
        unknown.push_back(name);
      } else if (IsNotablyWorse(*other)) {
        reasons.emplace_back(
            Loss(*other),
            fmt::format("{} is {}", Setting(other->point, effect.parameter), GapText(*other)));
      } else if (other->has_value()) {
        idle.push_back(name);
      } else if (other->cause || !other->breach.empty()) {
        fatal.push_back(name);
      }
    }
    std::ranges::stable_sort(reasons, std::greater(), [](const auto& each) { return each.first; });
    std::vector<std::string> clauses;
    for (std::size_t i = 0; i < std::min(reasons.size(), kMostReasons); ++i) {
      clauses.push_back(reasons[i].second);
    }
    std::string text;
    if (!clauses.empty()) {
      text = fmt::format("Why it {}: with all else as in the {}, {}. ",
                         search_.from_final ? "won" : "leads", title_, ListText(clauses));
    }
    text += ReasonAmongAll(clauses.empty());
    if (!idle.empty() && has_ratios_) {
      text += fmt::format("Another value of {}{} costs under 5% or is within the noise. ",
                          idle.size() > 1 ? "any one of " : "", ListText(idle));
    }
    if (!fatal.empty()) {
      text +=
          fmt::format("With all else the same, every other value of {} that was tried failed{}. ",
                      ListText(fatal), breaches_ > 0 ? " or broke a requirement" : "");
    }
    if (!unknown.empty() && search_.coverage != Coverage::kWhole) {
      text += fmt::format("No trial differs from it in {}{} alone. ",
                          unknown.size() > 1 ? "any one of " : "", ListText(unknown));
    }
    if (!text.empty()) text.pop_back();
    return text;
  }

  [[nodiscard]] std::string Drift() const {
    const double in_trial = search_.MeanTimeMs(winners_trial_);
    const double in_final = search_.MeanTimeMs(winner_);
    if (std::max(in_trial / in_final, in_final / in_trial) < kNotableDrift) return "";
    return fmt::format(
        "The timing was unsteady: the winner took {} in its trial and {} in the final. What "
        "follows from the trials is no surer than that.",
        TypesetTime(in_trial), TypesetTime(in_final));
  }

  [[nodiscard]] std::string Field() const {
    if (spread_.count < 3) return "";
    std::vector<std::pair<double, const ShownTrial*>> ranking;
    for (const ShownTrial& trial : search_.trials) {
      if (trial.has_value()) ranking.emplace_back(Loss(trial), &trial);
    }
    std::ranges::sort(ranking);
    const std::string text = fmt::format(
        "Of the {} configs that {}, the median is {} than the {} and the worst {}.",
        GroupedDigits(ranking.size()), breaches_ > 0 ? "meet the requirements" : "ran",
        GapText(*ranking[ranking.size() / 2].second), title_, GapText(*ranking.back().second));
    const auto near = std::ranges::count_if(ranking, [&](const auto& each) {
      return each.first <= kNotableFactor && each.second != &winners_trial_;
    });
    const std::string nearness =
        fmt::format(" {} other{} within 5% of the {}.", near == 0 ? "No" : GroupedDigits(near),
                    near > 1 ? "s come" : " comes", title_);
    return text + (has_ratios_ ? nearness : "");
  }

  // What the requirements cost.
  [[nodiscard]] std::string Breaches() const {
    const ShownTrial* best = nullptr;
    for (const ShownTrial& trial : search_.trials) {
      if (std::isnan(trial.forfeited)) continue;
      if (best == nullptr || goal_.IsBetter(trial.forfeited, best->forfeited)) best = &trial;
    }
    if (best == nullptr) return "";
    const bool is_comparable = !has_ratios_ || best->forfeited > 0;
    return fmt::format(
        "{} ran but cannot win. {} ({}) {}{}.", Counted(breaches_, "config"),
        breaches_ == 1 ? "It" : "The best of them", DifferenceText(best->point), best->breach,
        is_comparable ? fmt::format(", and its trial was {} than the {}'s",
                                    Comparative(best->forfeited, winners_trial_.value), title_)
                      : "");
  }

  [[nodiscard]] std::string Front() const {
    if (search_.front.empty() || search_.objectives.empty()) return "";
    const ShownTrial* end = search_.FindContender(search_.front.back());
    if (end == nullptr) return "";
    const std::string& second = search_.objectives.back().name;
    if (end == &winner_) return fmt::format("The winner is also the best finalist in {}.", second);
    return fmt::format(
        "The final confirmed a Pareto front of {}. The best in {} ({}) has {} against the winner's "
        "{}, and is {}{}.",
        Counted(std::ssize(search_.front), "config"), second, DifferenceText(end->point),
        NumberText(search_.Measure(*end, second)), NumberText(search_.Measure(winner_, second)),
        Comparative(end->value, winner_.value),
        goal_.unit == Goal::Unit::kTime ? "" : " in " + goal_.name);
  }

 private:
  [[nodiscard]] std::string ValueText(double value) const {
    if (goal_.unit == Goal::Unit::kOther) return NumberText(value);
    return goal_.unit == Goal::Unit::kTime ? TypesetTime(value) : FactorText(value);
  }

  [[nodiscard]] std::string Has(double value) const {
    if (goal_.unit == Goal::Unit::kTime) return "takes " + TypesetTime(value);
    if (goal_.unit == Goal::Unit::kOther) {
      return fmt::format("has {} {}, where {} is better", goal_.name, NumberText(value),
                         goal_.maximize ? "higher" : "lower");
    }
    return fmt::format("has a {} of {} on {} workloads", goal_.name, FactorText(value),
                       search_.workloads.size());
  }

  // "3.1% slower", "2.40x better", "worse by 12".
  [[nodiscard]] std::string Comparative(double value, double other) const {
    const bool is_better = goal_.IsBetter(value, other);
    const char* word = is_better ? "better" : "worse";
    if (goal_.unit != Goal::Unit::kOther && goal_.follows_time) {
      word = is_better ? "faster" : "slower";
    }
    if (value == other) return fmt::format("no {}", word);
    if (!has_ratios_) return fmt::format("{} by {}", word, NumberText(std::abs(value - other)));
    const double factor = std::max(value / other, other / value);
    if (factor >= 1.5) return fmt::format("{} {}", FactorText(factor), word);
    if (factor < 1.001) return fmt::format("under 0.1% {}", word);
    return fmt::format("{:.{}f}% {}", (factor - 1) * 100, factor < 1.1 ? 1 : 0, word);
  }

  // The values of a trial's config and of the winner: from the final if it ran there, which is the
  // better evidence, and else from their trials.
  [[nodiscard]] std::pair<double, double> Against(const ShownTrial& trial) const {
    const ShownTrial* contender = search_.FindContender(trial.point);
    if (contender != nullptr) return {contender->value, winner_.value};
    return {trial.value, winners_trial_.value};
  }

  [[nodiscard]] std::string GapText(const ShownTrial& trial) const {
    const auto [value, winners] = Against(trial);
    return Comparative(value, winners);
  }

  [[nodiscard]] double Loss(const ShownTrial& trial) const {
    const auto [value, winners] = Against(trial);
    return has_ratios_ ? goal_.Factor(value, winners)
                       : (goal_.maximize ? -1 : 1) * (value - winners);
  }

  [[nodiscard]] bool IsNotablyWorse(const ShownTrial& trial) const {
    if (!trial.has_value() || Loss(trial) <= (has_ratios_ ? kNotableFactor : 0)) return false;
    const ShownTrial* contender = search_.FindContender(trial.point);
    if (search_.from_final && contender != nullptr) {
      return IsClearlyBehind(search_, *contender).value_or(true);
    }
    return !goal_.follows_time || AreIntervalsApart(search_, winners_trial_, trial);
  }

  [[nodiscard]] std::string Setting(const Point& point, std::size_t p) const {
    return search_.parameters[p].name + "=" + ToText(search_.parameters[p].values[point[p]]);
  }

  [[nodiscard]] std::string DifferenceText(const Point& point) const {
    std::string text;
    std::size_t count = 0;
    for (std::size_t p = 0; p < point.size(); ++p) {
      if (point[p] == winner_.point[p] || ++count > kMostNamedDifferences) continue;
      text += (text.empty() ? "" : ", ") + Setting(point, p);
    }
    if (count <= kMostNamedDifferences) return text;
    return fmt::format("{} and {} more", text, count - kMostNamedDifferences);
  }

  // The winner's value whose loss the other parameters make up for least. It is the largest figure
  // under "the best config with another value" in the page's table.
  [[nodiscard]] std::string ReasonAmongAll(bool is_only_reason) const {
    if (effects_.parameters.size() < 2) return "";
    const ShownTrial* furthest = nullptr;
    bool are_all_close = true;
    for (const Effect& effect : effects_.parameters) {
      const ShownTrial* other = effect.best_other;
      const bool has_value = other != nullptr && other->has_value();
      are_all_close = are_all_close && has_value && !IsNotablyWorse(*other);
      if (has_value && (furthest == nullptr || Loss(*other) > Loss(*furthest))) furthest = other;
    }
    if (are_all_close && is_only_reason) {
      return fmt::format(
          "No one value explains it: for each parameter, a config with another value is within "
          "{}the noise. ",
          has_ratios_ ? "5% or " : "");
    }
    if (furthest == nullptr || !IsNotablyWorse(*furthest)) return "";
    std::vector<std::string> names;
    for (const Effect& effect : effects_.parameters) {
      if (effect.best_other == furthest) names.push_back(search_.parameters[effect.parameter].name);
    }
    return fmt::format("Whatever else changes, the best config tried with another {}{} is {}. ",
                       fmt::join(names, " or "), breaches_ > 0 ? " that may win" : "",
                       GapText(*furthest));
  }

  const ShownSearch& search_;
  const Goal& goal_;
  const Effects& effects_;
  const Spread& spread_;
  bool has_ratios_;
  std::int64_t breaches_ = CountBreaches(search_);
  const ShownTrial& winner_;
  const ShownTrial& winners_trial_;
  std::string title_;
  std::string baseline_;
};

std::string WhyNoWinner(const ShownSearch& search) {
  if (search.trials.empty()) {
    return search.running ? "No trial has ended yet." : "No config was tried.";
  }
  const auto failed = std::ranges::count_if(
      search.trials, [](const ShownTrial& trial) { return trial.cause.has_value(); });
  if (CountBreaches(search) > 0) return "No config that ran meets the requirements.";
  if (failed < std::ssize(search.trials)) {
    return fmt::format("No config has a value for {}.", search.goal.name);
  }
  return fmt::format("There is no winner{}: {} failed.", search.running ? " yet" : "",
                     failed == 1 ? "the one config tried"
                                 : fmt::format("all {} configs tried", GroupedDigits(failed)));
}

}  // namespace

std::vector<std::string> Findings(const ShownSearch& search, const Effects& effects,
                                  const Spread& spread) {
  if (search.FindContender(search.winner) == nullptr) return {WhyNoWinner(search)};
  const Narrator narrator(search, effects, spread);
  std::vector<std::string> findings = {narrator.Outcome(), narrator.Reasons(),  narrator.Margin(),
                                       narrator.Front(),   narrator.Breaches(), narrator.Field(),
                                       narrator.Drift()};
  if (search.verified == "none") {
    findings.emplace_back("Its outputs were not checked, so it may be quick because it is wrong.");
  }
  std::erase(findings, "");
  return findings;
}

std::string CaveatOnEffects(const ShownSearch& search, const Effects& effects) {
  const std::string tried = GroupedDigits(search.trials.size());
  const std::string fit = fmt::format(
      " The model behind the importances predicts {:.0f}% of the variation among configs that it "
      "has not seen{}.",
      effects.fit * 100, effects.fit < kPoorFit ? ", so take their order as a hint" : "");
  const bool has_choice = effects.parameters.size() > 1;
  switch (search.coverage) {
    case Coverage::kWhole:
      return "Every config of the space was tried. Where constraints or failures tie parameters "
             "together, a value's box also reflects the values that it comes with.";
    case Coverage::kRandom:
      return fmt::format("These {} configs are a random sample of the space.{}", tried,
                         has_choice ? fit : "");
    case Coverage::kGuided:
      return fmt::format(
          "These {} configs are no fair sample of the space: the search chose them, and a value "
          "that it tried mostly in good company looks better than it is. Diamonds are free of that "
          "bias; boxes are not.{}",
          tried, has_choice ? fit : "");
    case Coverage::kUnknown:
      break;
  }
  return fmt::format(
      "Nothing says how these {} configs were chosen. If they are not the whole space or a random "
      "sample, the boxes are biased; the diamonds are not.{}",
      tried, has_choice ? fit : "");
}

}  // namespace tunefleet::client
