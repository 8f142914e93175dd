#include "client/report/page_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "client/display/causes.h"
#include "client/report/crossing.h"
#include "client/report/failure_groups.h"
#include "client/report/findings.h"
#include "client/report/noise.h"
#include "core/base/text.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMostDrawnSamples = 150;
constexpr std::size_t kMostFailureGroups = 30;
constexpr std::size_t kLongestMessage = 8000;
constexpr std::size_t kLongestCause = 400;

// No timer is better than six digits, and a page is half as large as with all of them.
Json Rounded(double number) {
  return std::isfinite(number) ? Json::Digits(fmt::format("{:.6g}", number)) : Json();
}

// A list with no spaces in it, for the long ones.
template <typename Range, typename ToJson>
Json Column(const Range& items, const ToJson& to_json) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += Json(to_json(item)).text();
  }
  return Json::Digits(text + "]");
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json PointData(const std::optional<Point>& point) { return point ? Json::ListOf(*point) : Json(); }

// Of many samples, evenly spaced quantiles: they have the same distribution.
Json TimingData(const ShownTiming& timing) {
  std::vector<double> sorted = timing.samples_ms;
  std::ranges::sort(sorted);
  std::vector<double> drawn;
  const std::size_t count = std::min(sorted.size(), kMostDrawnSamples);
  drawn.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    drawn.push_back(sorted[count == 1 ? 0 : i * (sorted.size() - 1) / (count - 1)]);
  }
  return Json::Object()
      .Set("time", Rounded(timing.time_ms.median))
      .Set("low", Rounded(timing.time_ms.low))
      .Set("high", Rounded(timing.time_ms.high))
      .Set("count", timing.sample_count)
      .Set("samples", Column(drawn, Rounded));
}

Json ContenderData(const ShownSearch& search, const ShownTrial& contender) {
  return Json::Object()
      .Set("point", PointData(contender.point))
      .Set("value", Rounded(contender.value))
      .Set("cause", OrNull(contender.cause))
      .Set("breach", contender.breach)
      .Set("behind", OrNull(IsClearlyBehind(search, contender)))
      .Set("metrics", Column(contender.metrics, Rounded))
      .Set("timings", Column(contender.timings, TimingData));
}

// With the quickest trial on each, which shows what one winner for all of them costs.
Json WorkloadsData(const ShownSearch& search) {
  const ShownTrial* winner = TrialOfWinner(search);
  Json list = Json::List();
  for (std::size_t w = 0; w < search.workloads.size(); ++w) {
    const auto time_of = [w](const ShownTrial* trial) { return trial->timings[w].time_ms.median; };
    const ShownTrial* quickest = winner;
    for (const ShownTrial& trial : search.trials) {
      if (winner != nullptr && trial.has_value() && time_of(&trial) < time_of(quickest)) {
        quickest = &trial;
      }
    }
    Json data = Json::Object();
    data.Set("label", ToText(search.workloads[w])).Set("weight", search.weights[w]);
    if (winner != nullptr) {
      data.Set("quickest", PointData(quickest->point))
          .Set("forgone", Rounded(time_of(winner) / time_of(quickest)));
    }
    list.Add(data);
  }
  return list;
}

double NoiseOf(const ShownTrial& trial) {
  double noise = trial.timings.empty() ? kUnknown : 0;
  for (const ShownTiming& timing : trial.timings) {
    if (timing.sample_count < 2) return kUnknown;
    noise = std::max(noise, timing.time_ms.Precision());
  }
  return std::round(noise * 1e4) / 1e4;
}

int SampleCountOf(const ShownTrial& trial) {
  return std::transform_reduce(trial.timings.begin(), trial.timings.end(), 0, std::plus(),
                               std::mem_fn(&ShownTiming::sample_count));
}

Json TrialsData(const ShownSearch& search) {
  const auto numbers = [&](const std::function<double(const ShownTrial&)>& read) {
    return Column(search.trials, [&](const ShownTrial& trial) { return Rounded(read(trial)); });
  };
  Json points = Json::List();
  for (std::size_t p = 0; p < search.parameters.size(); ++p) {
    points.Add(Column(search.trials, [p](const ShownTrial& trial) { return trial.point[p]; }));
  }
  Json metrics = Json::List();
  for (std::size_t m = 0; m < search.metric_names.size(); ++m) {
    metrics.Add(numbers([m](const ShownTrial& trial) { return trial.Metric(m); }));
  }
  Json data = Json::Object();
  data.Set("points", points)
      .Set("metrics", metrics)
      .Set("value", numbers(&ShownTrial::value))
      .Set("noise", numbers(NoiseOf))
      .Set("samples", numbers(SampleCountOf))
      .Set("seconds", numbers(&ShownTrial::seconds))
      .Set("cause", Column(search.trials, [](const auto& trial) { return OrNull(trial.cause); }));
  const auto has_breach = [](const ShownTrial& trial) { return !trial.breach.empty(); };
  const bool has_breaches = std::ranges::any_of(search.trials, has_breach);
  if (has_breaches) data.Set("breach", Column(search.trials, std::mem_fn(&ShownTrial::breach)));
  if (search.goal.unit != Goal::Unit::kTime || has_breaches) {
    data.Set("time", numbers([&](const ShownTrial& trial) { return search.MeanTimeMs(trial); }));
  }
  return data;
}

Json BandData(const Band& band) {
  return Json::Object()
      .Set("first", band.first)
      .Set("last", band.last)
      .Set("ran", band.ran)
      .Set("failed", band.failed)
      .Set("best", Rounded(band.best))
      .Set("lower", Rounded(band.lower_quartile))
      .Set("median", Rounded(band.median))
      .Set("upper", Rounded(band.upper_quartile))
      .Set("neighbor", Rounded(band.neighbor));
}

Json EffectData(const ShownSearch& search, const Effect& effect) {
  const auto index = [&](const ShownTrial* trial) {
    return trial == nullptr ? Json() : Json(trial - search.trials.data());
  };
  return Json::Object()
      .Set("parameter", effect.parameter)
      .Set("importance", Rounded(effect.importance))
      .Set("bands", Column(effect.bands, BandData))
      .Set("bestOther", index(effect.best_other))
      .Set("bestNeighbor", index(effect.best_neighbor))
      .Set("reverted", index(effect.reverted));
}

Json FailureData(const ShownSearch& search, const FailureGroup& group) {
  return Json::Object()
      .Set("cause", group.cause)
      .Set("count", group.count)
      .Set("example", group.example)
      .Set("message", CleanText(search.causes[group.cause].message, kLongestMessage))
      .Set("traits", Json::ListOf(group.traits))
      .Set("othersWithTraits", group.others_with_traits);
}

Json GoalData(const ShownSearch& search) {
  const Goal& goal = search.goal;
  const char* unit = goal.unit == Goal::Unit::kSpeedup ? "speedup" : "other";
  return Json::Object()
      .Set("name", goal.name)
      .Set("unit", goal.unit == Goal::Unit::kTime ? "time" : unit)
      .Set("maximize", goal.maximize)
      .Set("followsTime", goal.follows_time)
      .Set("hasRatios", search.HasRatios());
}

Json SearchData(const Analysis& analysis) {
  const ShownSearch& search = *analysis.search;
  const auto parameter_data = [](const Parameter& parameter) {
    return Json::Object()
        .Set("name", parameter.name)
        .Set("values", Column(parameter.values, [](const Value& value) { return ToText(value); }));
  };
  const auto cause_data = [](const FailureCause& cause) {
    return Json::Object()
        .Set("status", cause.status)
        .Set("line", CleanText(CauseOf(cause.message), kLongestCause));
  };
  const ShownTrial* winners_trial = TrialOfWinner(search);
  const auto measure_data = [](const Goal& goal) {
    return Json::Object().Set("name", goal.name).Set("maximize", goal.maximize);
  };
  const Spread& spread = analysis.spread;

  Json data = Json::Object();
  data.Set("label", analysis.label)
      .Set("notes", Json::ListOf(search.notes))
      .Set("findings", Json::ListOf(analysis.findings))
      .Set("caveat", CaveatOnEffects(search, analysis.effects))
      .Set("goal", GoalData(search))
      .Set("running", search.running)
      .Set("whole", search.coverage == Coverage::kWhole)
      .Set("reused", std::ranges::count_if(search.trials, &ShownTrial::reused))
      .Set("fromFinal", search.from_final)
      .Set("impliedBaseline", search.implied_baseline)
      .Set("recorded", search.recorded)
      .Set("verified", search.verified)
      .Set("workloads", WorkloadsData(search))
      .Set("parameters", Column(search.parameters, parameter_data))
      .Set("metricNames", Json::ListOf(search.metric_names))
      .Set("causes", Column(search.causes, cause_data))
      .Set("winner", PointData(search.winner))
      .Set("baseline", PointData(search.baseline))
      .Set("winnersTrialValue", winners_trial == nullptr ? Json() : Rounded(winners_trial->value))
      .Set("contenders",
           Column(search.contenders, [&](const auto& each) { return ContenderData(search, each); }))
      .Set("effects", Column(analysis.effects.parameters,
                             [&](const Effect& each) { return EffectData(search, each); }))
      .Set("failures", Column(GroupFailures(search, kMostFailureGroups),
                              [&](const FailureGroup& each) { return FailureData(search, each); }))
      .Set("improvements", Json::ListOf(FindImprovements(search)))
      .Set("spread", Json::Object()
                         .Set("count", spread.count)
                         .Set("median", Rounded(spread.median))
                         .Set("worst", Rounded(spread.worst))
                         .Set("logarithmic", spread.logarithmic)
                         .Set("edges", Json::ListOf(spread.edges))
                         .Set("counts", Json::ListOf(spread.counts)))
      .Set("tradeOff", Column(FindTradeOff(search), measure_data))
      .Set("front", Column(search.front, PointData))
      .Set("inCover", search.in_cover)
      .Set("trials", TrialsData(search));
  return data;
}

Json CrossingData(const std::vector<Analysis>& analyses) {
  std::vector<const ShownSearch*> searches;
  searches.reserve(analyses.size());
  for (const Analysis& analysis : analyses) searches.push_back(analysis.search);
  const Crossing crossing = CrossWinners(searches);
  Json rows = Json::List();
  for (std::size_t s = 0; s < searches.size(); ++s) {
    const ShownSearch& search = *searches[s];
    const Crossing::Row& row = crossing.rows[s];
    const auto cell_data = [&](const ShownTrial* trial) {
      if (trial == nullptr) return Json();
      return Json::Object()
          .Set("value",
               Rounded(row.own == nullptr ? trial->value : SettledValue(search, *trial, *row.own)))
          .Set("inFinal", search.from_final && search.FindContender(trial->point) != nullptr)
          .Set("breach", trial->breach)
          .Set("cause", OrNull(trial->cause));
    };
    rows.Add(Json::Object()
                 .Set("own", OrNull(row.own_config))
                 .Set("cells", Column(row.trials, cell_data)));
  }
  return rows;
}

Json CoversData(const std::vector<ShownSource>& sources) {
  const auto score_data = [](const ShownCover& score) {
    return Json::Object()
        .Set("configs", score.configs)
        .Set("mean", Rounded(score.mean))
        .Set("worst", Rounded(score.worst));
  };
  Json covers = Json::List();
  for (const ShownSource& source : sources) {
    for (const ShownSearch& search : source.searches) {
      if (search.cover.empty()) continue;
      std::string label = search.cover_label;
      if (sources.size() > 1) label += fmt::format(" ({})", search.source);
      covers.Add(
          Json::Object().Set("label", label).Set("scores", Column(search.cover, score_data)));
    }
  }
  return covers;
}

}  // namespace

Json PageData(const std::vector<ShownSource>& sources, const std::vector<Analysis>& analyses) {
  const auto source_data = [](const ShownSource& source) {
    return Json::Object()
        .Set("facts", Json::ListOf(source.facts))
        .Set("notes", Json::ListOf(source.notes));
  };
  Json data = Json::Object();
  data.Set("sources", Column(sources, source_data))
      .Set("covers", CoversData(sources))
      .Set("crossing", CrossingData(analyses))
      .Set("searches", Column(analyses, SearchData));
  return data;
}

}  // namespace tunefleet::client
