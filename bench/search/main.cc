// Holds the search strategies to their targets. docs/benchmarks.md shows the results.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/search/chart.h"
#include "bench/search/proposal_cost.h"
#include "bench/search/scores.h"
#include "client/display/table.h"
#include "core/base/error.h"
#include "platform/flags/program.h"
#include "platform/system/file.h"

namespace tunefleet::bench {
namespace {

std::vector<std::string> RowNames() {
  return {"cost", "opening", "cold", "warm", "pending", "misled", "relabeled", "others", "front"};
}

struct Flags {
  std::string recordings;
  std::optional<std::string> published;
  std::optional<std::string> chart;
  std::size_t seeds = 20;
  std::uint64_t first_seed = 0;
  std::vector<std::string> rows;
  std::optional<std::string> second;

  [[nodiscard]] bool Wants(const std::string& row) const {
    return rows.empty() ? row != "front" || second : std::ranges::count(rows, row) > 0;
  }
};

class Verdicts {
 public:
  void AtLeast(const std::string& name, double score, double target) {
    Add(name, fmt::format("{:.3f}", score), fmt::format(">= {:.3f}", target), score >= target);
  }
  void Under(const std::string& name, double amount, double limit) {
    Add(name, fmt::format("{:.1f}", amount), fmt::format("< {}", limit), amount < limit);
  }
  void Note(const std::string& name, double amount) {
    table_.Add({name, fmt::format("{:.1f}", amount)});
  }

  [[nodiscard]] std::string Render() const { return table_.Render(); }
  [[nodiscard]] bool passed() const { return passed_; }

 private:
  void Add(const std::string& name, const std::string& value, const std::string& target, bool met) {
    table_.Add({name, value, target, met ? "pass" : "FAIL"});
    passed_ &= met;
  }

  client::Table table_{{"case", ">measured", ">target", "verdict"}};
  bool passed_ = true;
};

void AddScoreRow(client::Table& table, const std::string& name, const Curve& curve) {
  std::vector<std::string> row = {name};
  for (const std::size_t trials : {10, 25, 50, 100, 200}) {
    if (curve.contains(trials)) row.push_back(fmt::format("{:.3f}", curve.at(trials)));
  }
  table.Add(row);
}

// Before the recordings are loaded, so that they do not count as the search's memory.
void JudgeProposals(Verdicts& verdicts) {
  verdicts.Under("ms a proposal, 200 trials of 10^6 configs", MeasureProposals({}).mean_ms, 5);
  const ProposalCost paired = MeasureProposals({.parameters = 12, .paired = true});
  verdicts.Under("ms a proposal, 200 trials, 12 parameters tied in pairs", paired.mean_ms, 5);
  verdicts.Under("  counting them and the first proposal, ms", paired.start_ms, 1000);
  const ProposalCost warm = MeasureProposals({.priors = kMaxPriors});
  verdicts.Under("ms a proposal, 200 trials, 8 priors", warm.mean_ms, 5);
  verdicts.Note("  the first, ms", warm.start_ms);
  const ProposalCost cost = MeasureProposals({.trials = 5000});
  verdicts.Under("ms a proposal, 5000 trials of 10^6 configs", cost.mean_ms, 50);
  verdicts.Under("  the slowest, ms", cost.slowest_ms, 50);
  verdicts.Under("  peak memory, MB", cost.peak_mb, 500);
  verdicts.Note("  taking it over, ms", cost.takeover_ms);
}

// The columns are each of `searches` after each number of `trials`.
void PrintByRecording(const std::vector<std::pair<std::string, Curves>>& searches,
                      const std::vector<std::size_t>& trials) {
  if (searches.empty()) return;
  std::vector<std::string> headings = {"recording"};
  std::map<std::string, std::vector<std::string>> rows;
  for (const auto& [label, curves] : searches) {
    for (const std::size_t count : trials) {
      headings.push_back(fmt::format(">{} {}", label, count));
      for (const auto& [name, curve] : curves) {
        rows.try_emplace(name, 1, name)
            .first->second.push_back(fmt::format("{:.3f}", curve.at(count)));
      }
    }
  }
  client::Table table(headings);
  for (const auto& [name, row] : rows) table.Add(row);
  fmt::print("{}\n", table.Render());
}

// On no recording may the first trials be worse than chance.
void JudgeOpening(const Scores& scores, Verdicts& verdicts) {
  const std::vector<std::size_t> trials = {10, 25, 50};
  const Curves ours = scores.Cold("auto", trials.back());
  const Curves chance = scores.Cold("random", trials.back());
  PrintByRecording({{"auto", ours}, {"random", chance}}, trials);
  for (const auto& [name, curve] : ours) {
    for (const std::size_t count : trials) {
      verdicts.AtLeast(fmt::format("{}, at {}", name, count), curve.at(count),
                       chance.at(name).at(count) - 0.01);
    }
  }
}

void JudgeFronts(const Scores& scores, const std::string& metric, Verdicts& verdicts) {
  const auto chance = scores.Fronts("random", metric, 200);
  client::Table table(
      {"hypervolume at 200", ">auto, tight", ">random, tight", ">auto, wide", ">random, wide"});
  for (const auto& [name, ours] : scores.Fronts("auto", metric, 200)) {
    std::vector<std::string> row = {name};
    for (const double share :
         {ours.tight, chance.at(name).tight, ours.wide, chance.at(name).wide}) {
      row.push_back(fmt::format("{:.3f}", share));
    }
    table.Add(row);
    verdicts.AtLeast(name + ", the front at 200", ours.tight, 0.95);
  }
  fmt::print("{}\n", table.Render());
}

std::vector<ChartLine> JudgeAuto(const Flags& flags, Scores& scores, Verdicts& verdicts) {
  std::vector<ChartLine> lines;
  std::vector<std::pair<std::string, Curves>> searches;
  Curve cold;
  if (flags.Wants("cold") || flags.Wants("misled")) {
    cold = MeanCurve(searches.emplace_back("cold", scores.Cold("auto", 200)).second);
    lines.push_back({"auto", "#0072b2", cold});
    verdicts.AtLeast("cold, at 50", cold.at(50), 0.91);
    verdicts.AtLeast("cold, at 100", cold.at(100), 0.975);
    verdicts.AtLeast("cold, at 200", cold.at(200), 0.995);
  }
  if (flags.Wants("warm")) {
    const Curve warm = MeanCurve(searches.emplace_back("warm", scores.Warm(200)).second);
    lines.push_back({"auto, warm", "#d55e00", warm});
    verdicts.AtLeast("warm, at 10", warm.at(10), 0.94);
  }
  if (flags.Wants("pending")) {
    lines.push_back({"auto, 16 pending", "#56b4e9", MeanCurve(scores.Cold("auto", 200, 16))});
    verdicts.AtLeast("16 pending, at 100", lines.back().curve.at(100), 0.95);
  }
  if (flags.Wants("misled")) {
    lines.push_back({"auto, inverted prior", "#cc79a7", MeanCurve(scores.Inverted(200)), true});
    verdicts.AtLeast("inverted prior, at 100", lines.back().curve.at(100), cold.at(100) - 0.02);
    lines.push_back({"auto, scrambled prior", "#e69f00", MeanCurve(scores.Scrambled(200)), true});
    verdicts.AtLeast("scrambled prior, at 100", lines.back().curve.at(100), cold.at(100) - 0.02);
  }
  PrintByRecording(searches, {10, 50, 100});
  return lines;
}

// Each strategy against Kernel Tuner's of the same name.
void JudgeNamed(const std::map<std::string, Curve>& ours,
                const std::map<std::string, Curve>& theirs, Verdicts& verdicts) {
  for (const auto& [name, curve] : theirs) {
    const auto same = ours.find(CanonicalStrategyName(name));
    if (same == ours.end()) continue;
    verdicts.AtLeast(name + ", at 200", same->second.at(200), curve.at(200) - 0.02);
  }
}

void JudgeCurves(const Flags& flags, Scores& scores, Verdicts& verdicts) {
  const auto theirs =
      flags.published ? scores.Published(*flags.published) : std::map<std::string, Curve>();
  for (const auto& row : theirs) ValidateStrategy(row.first, {});
  std::vector<ChartLine> lines = JudgeAuto(flags, scores, verdicts);
  if (lines.empty() && !flags.Wants("relabeled") && !flags.Wants("others")) return;

  std::map<std::string, Curve> ours;
  if (!lines.empty() && lines.front().label == "auto") ours["auto"] = lines.front().curve;
  for (const std::string& name : StrategyNames()) {
    if (name == "random" || (name != "auto" && flags.Wants("others"))) {
      ours[name] = MeanCurve(scores.Cold(name, 200));
    }
  }
  JudgeNamed(ours, theirs, verdicts);

  const auto rival =
      std::ranges::max_element(theirs, {}, [](const auto& row) { return row.second.at(200); });
  if (rival != theirs.end()) {
    lines.push_back({"Kernel Tuner's best at 200", "#009e73", rival->second});
  }
  lines.push_back({"random", "#777777", ours.at("random")});
  if (flags.chart) WriteFile(*flags.chart, DrawScores(lines));

  client::Table table({"score at", ">10", ">25", ">50", ">100", ">200"});
  for (const ChartLine& line : lines) AddScoreRow(table, line.label, line.curve);
  if (flags.Wants("relabeled")) {
    AddScoreRow(table, "auto, every value plus 1", MeanCurve(scores.Relabeled(200)));
  }
  for (const auto& [name, curve] : ours) {
    if (name != "auto" && name != "random") AddScoreRow(table, name, curve);
  }
  fmt::print("{}\n", table.Render());
}

int Run(const Flags& flags) {
  const std::vector<std::string> names = RowNames();
  for (const std::string& row : flags.rows) {
    if (std::ranges::count(names, row) > 0) continue;
    throw BadInput(
        fmt::format(R"(--rows: unknown "{}"; choose from {})", row, fmt::join(names, ", ")));
  }
  if (flags.Wants("front") && !flags.second) throw BadInput("--rows front needs --second METRIC");

  Verdicts verdicts;
  if (flags.Wants("cost")) JudgeProposals(verdicts);
  Scores scores(flags.recordings, flags.first_seed, flags.seeds);
  if (flags.Wants("front")) JudgeFronts(scores, flags.second.value_or(""), verdicts);
  if (flags.Wants("opening")) JudgeOpening(scores, verdicts);
  JudgeCurves(flags, scores, verdicts);
  fmt::print("{}", verdicts.Render());
  return verdicts.passed() ? kExitDone : kExitFailed;
}

int Main(int argc, char** argv) {
  Flags flags;
  Command program("search_bench", "Scores the search strategies on recorded spaces.");
  program.Positional("RECORDINGS", flags.recordings, "A folder of Kernel Tuner caches");
  program.Positional("SCORES", flags.published, "A CSV of Kernel Tuner's own scores on them");
  program.Option("--seeds", "N", flags.seeds, "Runs on each recording (default: 20)").Within(1);
  program.Option("--first-seed", "N", flags.first_seed, "The first run's seed (default: 0)");
  program.Option("--chart", "FILE", flags.chart, "Draw the score curves into this SVG file");
  program
      .Option("--rows", "NAME", flags.rows,
              fmt::format("Only these; repeatable: {}", fmt::join(RowNames(), ", ")))
      .Suggest(RowNames());
  program.Option("--second", "METRIC", flags.second, "Search for the front of time and this too");
  program.OnRun([&flags] { return Run(flags); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
