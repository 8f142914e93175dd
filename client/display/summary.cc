#include "client/display/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/table.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

// Beyond these, a job is shown with one line for each search, and a final is cut short.
constexpr int kMostDetailedSearches = 4;
constexpr int kMostFinalists = 5;

// An import may have a score, and no time.
std::string LeadText(const v1::Contender& leader, const v1::JobStatus& job) {
  if (leader.time_ms() > 0) return TimeText(leader.time_ms());
  return OneLine(job.objective()) + " " + NumberText(leader.objective());
}

std::string SpeedupCell(double speedup) { return speedup > 0 ? SpeedupText(speedup) : ""; }

// Of a Measurement or a Best.
template <typename Timed>
std::string IntervalText(const Timed& timed) {
  return fmt::format("{} to {}", TimeText(timed.time_low_ms()), TimeText(timed.time_high_ms()));
}

template <typename Timed>
std::string TimeWithInterval(const Timed& timed) {
  return fmt::format("{} (95% interval: {})", TimeText(timed.time_ms()), IntervalText(timed));
}

std::string VerifiedText(v1::Verification verified) {
  if (verified == v1::VERIFICATION_NONE) return "no: its outputs were not checked";
  return fmt::format("against the {} outputs",
                     verified == v1::VERIFICATION_EXPECTED ? "expected" : ToWord(verified) + "'s");
}

void AddMetrics(Table& table, const google::protobuf::Map<std::string, double>& metrics) {
  for (const auto& entry : MetricsOf(metrics)) {
    table.Add({entry.first, NumberText(metrics.at(entry.first))});
  }
}

std::string Headline(const v1::JobStatus& job) {
  const v1::TrialCounts& counts = job.trials();
  if (job.imported()) {
    return fmt::format("Job {} ({}) was imported: {}, {} failed.\n", job.id(), OneLine(job.name()),
                       Counted(counts.measured() + counts.reused(), "trial"), counts.failed());
  }
  std::string line =
      fmt::format("Job {} ({}) {}", job.id(), OneLine(job.name()), ToWord(job.state()));
  if (job.has_finish_time()) {
    line += " after " + DurationText(FromProto(job.finish_time()) - FromProto(job.submit_time()));
  }
  line +=
      fmt::format(": {} measured, {} reused", Counted(counts.measured(), "trial"), counts.reused());
  if (counts.failed() > 0) line += fmt::format(", {} failed", counts.failed());
  if (!job.has_finish_time()) line += fmt::format(", of at most {}", counts.planned());
  return line + ".\n";
}

std::string WorkloadsText(const v1::SearchStatus& search) {
  if (search.workloads_size() > 1) return Counted(search.workloads_size(), "workload");
  if (search.workloads().empty() || search.workloads(0).values().empty()) return "";
  return ValuesText(FromProto(search.workloads(0).values()));
}

bool IsOnTargetOf(const v1::SearchStatus& one, const v1::SearchStatus& other) {
  return one.device() == other.device() && one.toolkit() == other.toolkit();
}

// What became of the winner, as labels and texts.
std::vector<std::pair<std::string, std::string>> RemarksOn(const v1::Result& result,
                                                           std::span<const std::string> order) {
  std::vector<std::pair<std::string, std::string>> remarks;
  if (const std::string& why = result.measurement().unverified(); !why.empty()) {
    remarks.emplace_back("verified", "no: " + why);
  }
  if (result.has_replaced()) {
    const v1::ReplacedBest& old = result.replaced();
    remarks.emplace_back(
        "replaced",
        fmt::format("{} at {}, from job {}: {}", ValuesText(FromProto(old.config()), order),
                    TimeText(old.time_ms()), old.job_id(), old.reason()));
  }
  if (!result.exact_only().empty()) remarks.emplace_back("exact only", result.exact_only());
  if (!result.note().empty()) remarks.emplace_back("note", result.note());
  return remarks;
}

// Those on one of several results, a line each.
std::string RemarkLines(const v1::Result& result, std::span<const std::string> order) {
  std::string text;
  for (const auto& [label, remark] : RemarksOn(result, order)) {
    text += "  " +
            OneLine(fmt::format("{}: {}: {}", ValuesText(FromProto(result.workload())), label,
                                remark)) +
            "\n";
  }
  return text;
}

void AddWinner(Table& facts, const v1::SearchStatus& search, std::span<const std::string> order) {
  const v1::Result& result = search.results(0);
  facts.Add({"winner", ValuesText(FromProto(result.config()), order)});
  const std::string baseline = ValuesText(FromProto(search.baseline()), order);
  if (search.results_size() == 1) {
    facts.Add({"time", TimeWithInterval(result.measurement())});
    if (result.speedup() > 0) {
      facts.Add({"speed-up", fmt::format("{} over the baseline's {}", SpeedupText(result.speedup()),
                                         TimeText(result.baseline_ms()))});
      facts.Add({"baseline", baseline});
    }
    AddMetrics(facts, result.measurement().metrics());
  } else if (!search.finalists().empty()) {
    const v1::Contender& first = search.finalists(0);
    facts.Add({"speed-up",
               fmt::format("{} (worst {}, best {}) over the baseline", SpeedupText(first.speedup()),
                           SpeedupText(first.worst_speedup()), SpeedupText(first.best_speedup()))});
    facts.Add({"baseline", baseline});
  }
  if (result.measurement().unverified().empty()) {
    facts.Add({"verified", VerifiedText(result.verified())});
  }
  if (!result.served()) facts.Add({"served", "no: lookups do not give this config"});
}

std::string SharedResultsTable(const v1::SearchStatus& search) {
  Table table({"WORKLOAD", ">TIME", "95% INTERVAL", ">SPEED-UP"});
  for (const v1::Result& result : search.results()) {
    table.Add({ValuesText(FromProto(result.workload())), TimeText(result.measurement().time_ms()),
               IntervalText(result.measurement()), SpeedupCell(result.speedup())});
  }
  return table.Render("  ");
}

// The first `most` contenders, with a column for each parameter in which they differ, since real
// kernels have a dozen or more.
std::string ContendersTable(const v1::JobStatus& job, const v1::SearchStatus& search,
                            const google::protobuf::RepeatedPtrField<v1::Contender>& contenders,
                            const std::string& title, int most,
                            std::span<const std::string> order) {
  std::vector<Values> configs;
  for (int i = 0; i < contenders.size() && i < most; ++i) {
    configs.push_back(FromProto(contenders[i].config()));
  }
  std::vector<std::string> names;
  std::vector<std::string> headings = {">" + title};
  for (const auto* entry : InOrder(configs.front(), order)) {
    const auto agrees = [entry](const Values& config) {
      return std::ranges::count(config, *entry) > 0;
    };
    if (configs.size() > 1 && std::ranges::all_of(configs, agrees)) continue;
    names.push_back(entry->first);
    headings.push_back(">" + entry->first);
  }
  const bool shared = search.workloads_size() > 1;
  headings.insert(headings.end(),
                  {">TIME", shared ? ">MEAN SPEED-UP" : ">SPEED-UP", ">WORST", ">BEST"});
  for (const std::string& metric : {job.objective(), job.second_objective()}) {
    headings.push_back((shared ? ">MEAN " : ">") + metric);
  }
  const auto cell = [](const std::string& metric, double value) {
    return metric.empty() || metric == "time_ms" ? "" : NumberText(value);
  };
  Table table(headings);
  for (int i = 0; i < std::ssize(configs); ++i) {
    const v1::Contender& finalist = contenders[i];
    std::vector<std::string> row = {std::to_string(i + 1)};
    for (const std::string& name : names) row.push_back(ToText(configs[i][name]));
    row.insert(row.end(),
               {shared ? "" : TimeText(finalist.time_ms()), SpeedupCell(finalist.speedup()),
                shared ? SpeedupCell(finalist.worst_speedup()) : "",
                shared ? SpeedupCell(finalist.best_speedup()) : "",
                cell(job.objective(), finalist.objective()),
                cell(job.second_objective(), finalist.second_objective())});
    table.Add(std::move(row));
  }
  return table.Render("  ");
}

// As Plan names it.
std::string SecondProfile(const v1::JobStatus& job, const v1::SearchStatus& search) {
  const std::string& first =
      search.results().empty() ? job.objective() : search.results(0).profile();
  return (first == job.objective() ? "" : first + ".") + job.second_objective();
}

std::string FrontTable(const v1::JobStatus& job, const v1::SearchStatus& search,
                       std::span<const std::string> order) {
  return ContendersTable(job, search, search.front(), "FRONT", search.front_size(), order) + "  " +
         OneLine(fmt::format(
             "No finalist beats these in both. For the best {}, look up the profile {}.",
             job.second_objective(), SecondProfile(job, search))) +
         "\n";
}

// A line for each search, about the end of its front that the winner is not at.
std::string FrontsInBrief(const v1::JobStatus& job, const v1::SearchStatus& first,
                          std::span<const std::string> order) {
  Table table({"WORKLOAD", "BEST IN " + job.second_objective(), ">" + job.objective(),
               ">" + job.second_objective(), ">ON THE FRONT"});
  bool has_any = false;
  for (const v1::SearchStatus& search : job.searches()) {
    if (search.front().empty() || !IsOnTargetOf(search, first)) continue;
    const v1::Contender& end = *search.front().rbegin();
    table.Add({WorkloadsText(search), ValuesText(FromProto(end.config()), order),
               NumberText(end.objective()), NumberText(end.second_objective()),
               std::to_string(search.front_size())});
    has_any = true;
  }
  return has_any ? "\n" + table.Render("  ") : "";
}

std::string CoversText(const v1::JobStatus& job) {
  const auto percent = [](double share) { return fmt::format("{:.1f}%", share * 100); };
  std::string text;
  for (const auto& [search, common] : CoversOf(job)) {
    Table table({">CONFIGS", ">ON AVERAGE", ">AT WORST"});
    for (const v1::CoverScore& score : search->cover()) {
      table.Add({std::to_string(score.configs()), percent(score.mean()), percent(score.worst())});
    }
    text += fmt::format(
        "\nWhat so many configs give, as a share of each workload's own best ({})\n{}",
        OneLine(PlaceText(common, search->device(), search->toolkit())), table.Render("  "));
  }
  return text;
}

std::string FinalistsTable(const v1::JobStatus& job, const v1::SearchStatus& search,
                           std::span<const std::string> order) {
  const bool first_lost = !search.results().empty() && FromProto(search.results(0).config()) !=
                                                           FromProto(search.finalists(0).config());
  return ContendersTable(job, search, search.finalists(), "FINALIST", kMostFinalists, order) +
         (first_lost
              ? "  Only this job's configs can win, and a stored best yields only to a clear win.\n"
              : "");
}

std::string SearchInDetail(const v1::JobStatus& job, const v1::SearchStatus& search,
                           std::span<const std::string> order) {
  const std::string workloads = WorkloadsText(search);
  std::string text = OneLine(fmt::format("{} {}, {}", workloads.empty() ? "On" : workloads + " on",
                                         search.device(), search.toolkit())) +
                     "\n";
  Table facts({"", ""});
  if (search.results().empty()) {
    if (!job.imported()) facts.Add({"state", ToWord(search.state())});
    if (search.has_leader()) {
      facts.Add(
          {"leader", fmt::format("{} at {}", ValuesText(FromProto(search.leader().config()), order),
                                 LeadText(search.leader(), job))});
    }
  } else {
    AddWinner(facts, search, order);
  }
  for (const std::string& source : search.warm_start()) facts.Add({"warm start", source});
  if (search.results_size() == 1) {
    for (const auto& [label, remark] : RemarksOn(search.results(0), order))
      facts.Add({label, remark});
  }
  if (!search.message().empty() && job.message().find(search.message()) == std::string::npos &&
      std::ranges::count(search.results(), search.message(), &v1::Result::note) == 0) {
    facts.Add({"note", search.message()});
  }
  text += facts.Render("  ");
  if (search.results_size() > 1) {
    text += "\n" + SharedResultsTable(search);
    for (const v1::Result& result : search.results()) text += RemarkLines(result, order);
  }
  if (search.finalists_size() > 1) text += "\n" + FinalistsTable(job, search, order);
  if (!search.front().empty()) text += "\n" + FrontTable(job, search, order);
  return text;
}

std::string SearchesInBrief(const v1::JobStatus& job, std::span<const std::string> order) {
  std::string text;
  std::vector<bool> shown(job.searches_size());
  for (int first = 0; first < job.searches_size(); ++first) {
    if (shown[first]) continue;
    Table table({"WORKLOAD", "WINNER", ">TIME", "95% INTERVAL", ">SPEED-UP", "NOTE"});
    std::string remarks;
    for (int i = first; i < job.searches_size(); ++i) {
      const v1::SearchStatus& search = job.searches(i);
      if (!IsOnTargetOf(search, job.searches(first))) continue;
      shown[i] = true;
      if (job.imported() && search.has_leader()) {
        table.Add({WorkloadsText(search), ValuesText(FromProto(search.leader().config()), order),
                   LeadText(search.leader(), job), "", "", "no final"});
      } else if (search.results().empty()) {
        table.Add({WorkloadsText(search), "(" + ToWord(search.state()) + ")", "", "", "",
                   search.message()});
      }
      for (const v1::Result& result : search.results()) {
        table.Add({ValuesText(FromProto(result.workload())),
                   ValuesText(FromProto(result.config()), order),
                   TimeText(result.measurement().time_ms()), IntervalText(result.measurement()),
                   SpeedupCell(result.speedup()), result.served() ? "" : "not served"});
        remarks += RemarkLines(result, order);
      }
    }
    text += fmt::format("\nOn {}, {}\n{}", OneLine(job.searches(first).device()),
                        OneLine(job.searches(first).toolkit()), table.Render("  ") + remarks);
    text += FrontsInBrief(job, job.searches(first), order);
  }
  return text;
}

std::string ExtentsText(const google::protobuf::RepeatedField<std::int64_t>& extents) {
  std::string text;
  for (const std::int64_t extent : extents)
    text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text;
}

}  // namespace

std::string JobSummary(const v1::JobStatus& job, std::span<const std::string> order) {
  std::string text = Headline(job);
  if (!job.message().empty()) text += job.message() + "\n";
  if (!job.waiting_for().empty()) text += "waiting for " + OneLine(job.waiting_for()) + "\n";
  for (const std::string& note : job.notes()) text += "note: " + OneLine(note) + "\n";
  if (job.searches_size() > kMostDetailedSearches)
    return text + SearchesInBrief(job, order) + CoversText(job);
  for (const v1::SearchStatus& search : job.searches())
    text += "\n" + SearchInDetail(job, search, order);
  return text + CoversText(job);
}

std::string LookupSummary(const v1::GetBestConfigResponse& response) {
  const v1::Best& best = response.best();
  Table facts({"", ""});
  facts.Add(
      {"config", ValuesText(FromProto(response.config()), NamesOf(best.usage().parameters()))});
  facts.Add({"match", ToWord(response.match())});
  for (const v1::LaunchGeometry& launch : response.launches()) {
    std::string text = fmt::format("{}: block {}, grid {}", launch.entry(),
                                   ExtentsText(launch.block()), ExtentsText(launch.grid()));
    if (launch.shared_bytes() > 0) text += fmt::format(", {} shared bytes", launch.shared_bytes());
    if (!launch.cluster().empty()) text += ", cluster " + ExtentsText(launch.cluster());
    if (launch.cooperative()) text += ", cooperative";
    facts.Add({"launch", text});
  }
  facts.Add({"tuned on", fmt::format("{}, {}", best.target().device(), best.target().toolkit())});
  if (!best.workload().empty()) facts.Add({"tuned for", ValuesText(FromProto(best.workload()))});
  facts.Add({"time", TimeWithInterval(best)});
  if (best.speedup() > 0)
    facts.Add({"speed-up", SpeedupText(best.speedup()) + " over the baseline"});
  AddMetrics(facts, best.metrics());
  facts.Add({"verified", VerifiedText(best.verified())});
  if (best.has_failed_neighbour()) {
    facts.Add({"exact only",
               fmt::format("it ended as {} for {}", ToWord(best.failed_neighbour().status()),
                           ValuesText(FromProto(best.failed_neighbour().workload())))});
  }
  facts.Add(
      {"found by", fmt::format("job {} ({}), {}, profile {}", best.job_id(), best.job_name(),
                               LocalTimeText(FromProto(best.publish_time())), best.profile())});
  return facts.Render();
}

}  // namespace tunefleet::client
