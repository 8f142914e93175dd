#include "client/compare/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "client/display/phrases.h"
#include "client/display/table.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kShownHashLength = 15;
constexpr std::size_t kLongestNote = 160;

bool HasTwoWinners(const ComparedPair& pair) { return pair.slowdown.median > 0; }

const SideResult& EitherOf(const ComparedPair& pair) {
  return pair.after ? *pair.after : *pair.before;
}

std::string SideText(const SideResult& result) {
  return OneLine(fmt::format("{}, {}, kernel {}", result.device, result.toolkit,
                             result.kernel_hash.substr(0, kShownHashLength)));
}

std::string MeasureCell(const std::optional<SideResult>& result, const ComparedPair& pair) {
  if (!result || !result->config) return "-";
  const std::string& metric = HasTwoWinners(pair) ? pair.metric : result->objective;
  if (metric == "time_ms" || !result->objective_value) return TimeText(result->time_ms.median);
  return NumberText(*result->objective_value) + " " + metric;
}

std::string ChangeText(double factor) { return fmt::format("{:+.1f}%", (factor - 1) * 100); }

// Of the metric that is shown, which for a rate falls as things get worse.
Estimate ChangeOf(const ComparedPair& pair) {
  const Estimate& cost = pair.slowdown;
  if (pair.metric == "time_ms" || !EitherOf(pair).maximize) return cost;
  return {.median = 1 / cost.median, .low = 1 / cost.high, .high = 1 / cost.low};
}

std::string NoteOn(const ComparedPair& pair) {
  if (!pair.after) return "the new side has no winner for it";
  if (!pair.after->config) return OneLine(pair.after->message, kLongestNote);
  if (!HasTwoWinners(pair)) return "";
  const SideResult& before = *pair.before;
  const SideResult& after = *pair.after;
  if (before.config != after.config) {
    Values changed = *after.config;
    std::erase_if(changed,
                  [&](const auto& entry) { return std::ranges::count(*before.config, entry) > 0; });
    return changed.empty() ? ""
                           : OneLine("the winner now has " + ValuesText(changed), kLongestNote);
  }
  const bool is_one_final = (before.repeated || after.repeated || before.job_id == after.job_id) &&
                            SideText(before) == SideText(after) &&
                            before.time_ms.median == after.time_ms.median;
  return is_one_final ? "not measured again; see `submit --remeasure`" : "";
}

// The pairs of one new target, and those that it lacks of the old target that it is set against.
struct TargetTable {
  std::string before;
  std::string after;
  std::vector<const ComparedPair*> pairs;
};

std::vector<TargetTable> TablesOf(const Comparison& comparison) {
  std::vector<TargetTable> tables;
  for (const ComparedPair& pair : comparison.pairs) {
    const std::string before = pair.before ? SideText(*pair.before) : "";
    const std::string after = pair.after ? SideText(*pair.after) : "";
    auto table = std::ranges::find_if(tables, [&](const TargetTable& each) {
      return pair.after ? each.after == after : each.before == before;
    });
    if (table == tables.end())
      table = tables.insert(table, {.before = "", .after = after, .pairs = {}});
    if (pair.before) table->before = before;
    table->pairs.push_back(&pair);
  }
  return tables;
}

std::string TableText(const TargetTable& target) {
  const bool has_profiles = std::ranges::any_of(target.pairs, [&](const ComparedPair* pair) {
    return EitherOf(*pair).profile != EitherOf(*target.pairs.front()).profile;
  });
  Table table({"WORKLOAD", "PROFILE", ">OLD", ">NEW", ">CHANGE", "WITH NOISE", "VERDICT", "NOTE"});
  for (const ComparedPair* pair : target.pairs) {
    const SideResult& either = EitherOf(*pair);
    const bool has_change = HasTwoWinners(*pair);
    const Estimate change = has_change ? ChangeOf(*pair) : Estimate();
    table.Add({either.workload.empty() ? "" : ValuesText(either.workload),
               has_profiles ? either.profile : "", MeasureCell(pair->before, *pair),
               MeasureCell(pair->after, *pair), has_change ? ChangeText(change.median) : "",
               has_change ? ChangeText(change.low) + " to " + ChangeText(change.high) : "",
               VerdictWord(pair->verdict), NoteOn(*pair)});
  }
  return fmt::format("old: {}\nnew: {}\n{}\n", target.before.empty() ? "nothing" : target.before,
                     target.after.empty() ? "nothing" : target.after, table.Render("  "));
}

Json SideJson(const std::optional<SideResult>& result) {
  if (!result) return {};
  const auto if_won = [&](double number) { return result->config ? Json(number) : Json(); };
  return Json::Object()
      .Set("job_id", result->job_id)
      .Set("kernel_hash", result->kernel_hash)
      .Set("device", result->device)
      .Set("toolkit", result->toolkit)
      .Set("profile", result->profile)
      .Set("config", result->config ? Json::Of(*result->config) : Json())
      .Set("time_ms", if_won(result->time_ms.median))
      .Set("time_low_ms", if_won(result->time_ms.low))
      .Set("time_high_ms", if_won(result->time_ms.high))
      .Set("objective", result->objective_value ? Json(*result->objective_value) : Json())
      .Set("message", result->message);
}

}  // namespace

std::string ComparisonText(const Comparison& comparison) {
  std::string text;
  for (const TargetTable& table : TablesOf(comparison)) text += TableText(table);
  std::vector<std::string> counts;
  if (comparison.compared() == 0) counts.emplace_back("nothing to compare");
  for (const Verdict verdict :
       {Verdict::kSlower, Verdict::kLost, Verdict::kFailed, Verdict::kUnclear, Verdict::kSame,
        Verdict::kFaster, Verdict::kNew}) {
    if (const std::int64_t count = comparison.Count(verdict); count > 0) {
      counts.push_back(fmt::format("{} {}", count, VerdictWord(verdict)));
    }
  }
  return text + fmt::format("{}: {} (threshold {:g}%).\n",
                            comparison.passed() ? "Passed" : "Failed", fmt::join(counts, ", "),
                            comparison.threshold * 100);
}

Json ComparisonJson(const Comparison& comparison) {
  Json pairs = Json::List();
  for (const ComparedPair& pair : comparison.pairs) {
    const auto if_judged = [&](const Json& value) { return HasTwoWinners(pair) ? value : Json(); };
    pairs.Add(Json::Object()
                  .Set("workload", Json::Of(EitherOf(pair).workload))
                  .Set("verdict", VerdictWord(pair.verdict))
                  .Set("metric", if_judged(pair.metric))
                  .Set("slowdown", if_judged(pair.slowdown.median))
                  .Set("slowdown_low", if_judged(pair.slowdown.low))
                  .Set("slowdown_high", if_judged(pair.slowdown.high))
                  .Set("old", SideJson(pair.before))
                  .Set("new", SideJson(pair.after)));
  }
  return Json::Object()
      .Set("passed", comparison.passed())
      .Set("threshold_percent", Json::Digits(fmt::format("{:g}", comparison.threshold * 100)))
      .Set("comparisons", pairs);
}

}  // namespace tunefleet::client
