#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/formats/t1.h"
#include "core/job/checks.h"
#include "core/job/first_space.h"
#include "core/search/strategy.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

// Of several budgets, the first that is reached ends the search.
void LimitTrials(const Field& field, double count, v1::Search& search) {
  if (!(count > 0)) field.RefuseAsNot("a budget above 0");
  constexpr double kRoundingSlack = 1e-9;  // A tenth of 30 is 3.
  const auto trials =
      static_cast<std::int64_t>(std::clamp(std::ceil(count - kRoundingSlack), 1.0, 0x1p62));
  search.set_max_trials(search.has_max_trials() ? std::min(search.max_trials(), trials) : trials);
}

void LimitTime(const Field& field, v1::Search& search) {
  const google::protobuf::Duration time = field.AsDuration();
  if (search.has_max_time() && FromProto(search.max_time()) <= FromProto(time)) return;
  field.StandFor("search.max_time");
  *search.mutable_max_time() = time;
}

void ReadT1Budget(const T1Reading& t1, const Field& item) {
  v1::Search& search = *t1.job.mutable_search();
  const Field type = item.Get("Type");
  const Field value = item.Get("BudgetValue");
  if (type.AsWord() == "tuningduration") {
    LimitTime(value, search);
  } else if (type.AsWord() == "configurationcount") {
    LimitTrials(value, value.AsDouble(), search);
  } else if (type.AsWord() == "configurationfraction") {
    const auto size = static_cast<double>(FirstSpaceOf(t1.job).space.size());
    LimitTrials(value, value.AsDouble() * size, search);
  } else {
    type.RefuseAsNot("TuningDuration, ConfigurationCount or ConfigurationFraction");
  }
}

std::string ReadT1Strategy(const T1Reading& t1, const Field& name) {
  if (name.AsWord() == "deterministic") return "brute_force";
  try {
    return CanonicalStrategyName(name.AsWord());
  } catch (const Error&) {
    t1.Warn(name, fmt::format("there is no strategy {} here, so `auto` searches",
                              job_checks::Quoted(name.AsText())));
    return "auto";
  }
}

void ReadT1Attribute(const T1Reading& t1, const Field& item) {
  v1::Search& search = *t1.job.mutable_search();
  const std::string name = item.Get("Name").AsText();
  const Field field = item.Get("Value");
  if (name == "max_fevals") return LimitTrials(field, field.AsDouble(), search);
  if (name == "time_limit") return LimitTime(field, search);
  if (name == "seed") return search.set_seed(field.AsSeed());
  try {
    const Value value = ValueFromText(field.AsText());  // KTT has them all as strings.
    ValidateStrategy(search.strategy(), {{name, value}});
    (*search.mutable_options())[name] = ToProto(value);
  } catch (const Error& error) {
    t1.Warn(item, fmt::format("{} is left out: {}", job_checks::Quoted(name), error.what()));
  }
}

}  // namespace

void ReadT1Search(const T1Reading& t1) {
  v1::Search& search = *t1.job.mutable_search();
  if (const auto budgets = t1.root.Find("Budget")) {
    for (const Field& item : budgets->Items()) ReadT1Budget(t1, item);
  }
  const std::optional<Field> section = t1.root.Find("Search");
  if (section) {
    section->StandFor("search");
    search.set_strategy(ReadT1Strategy(t1, section->Get("Name")));
    if (const auto attributes = section->Find("Attributes")) {
      for (const Field& item : attributes->Items()) ReadT1Attribute(t1, item);
    }
  }
  if (search.has_max_trials() || search.has_max_time()) return;
  // With no budget both tuners try every config, unless a strategy of Kernel Tuner's stops them.
  if (!section) search.set_strategy("brute_force");
  if (!t1.problem_size()) search.set_level(v1::LEVEL_MAX);
}

}  // namespace tunefleet::formats
