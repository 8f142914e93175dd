// Holds the search strategies to their targets. docs/search.md shows the results.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "bench/search/chart.h"
#include "bench/search/proposal_cost.h"
#include "bench/search/scores.h"
#include "client/display/table.h"
#include "platform/flags/program.h"
#include "platform/system/file.h"

namespace tunefleet::bench {
namespace {

struct Flags {
  std::string recordings;
  std::optional<std::string> published;
  std::optional<std::string> chart;
  std::size_t seeds = 20;
  std::uint64_t first_seed = 0;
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

std::string ByRecording(const Curves& cold, const Curves& warm) {
  client::Table table(
      {"auto on", ">cold 10", ">cold 50", ">cold 100", ">warm 10", ">warm 50", ">warm 100"});
  for (const auto& [name, curve] : cold) {
    std::vector<std::string> row = {name};
    for (const Curve* each : {&curve, &warm.at(name)}) {
      for (const std::size_t trials : {10, 50, 100}) {
        row.push_back(fmt::format("{:.3f}", each->at(trials)));
      }
    }
    table.Add(row);
  }
  return table.Render();
}

std::vector<ChartLine> JudgeAuto(const Scores& scores, const Curve& cold, const Curve& warm,
                                 Verdicts& verdicts) {
  const Curve pending = MeanCurve(scores.Cold("auto", 200, 16));
  const Curve inverted = MeanCurve(scores.Inverted(200));
  const Curve scrambled = MeanCurve(scores.Scrambled(200));
  verdicts.AtLeast("cold, at 50", cold.at(50), 0.91);
  verdicts.AtLeast("cold, at 100", cold.at(100), 0.975);
  verdicts.AtLeast("cold, at 200", cold.at(200), 0.995);
  verdicts.AtLeast("16 pending, at 100", pending.at(100), 0.95);
  verdicts.AtLeast("warm, at 10", warm.at(10), 0.94);
  verdicts.AtLeast("inverted prior, at 100", inverted.at(100), cold.at(100) - 0.02);
  verdicts.AtLeast("scrambled prior, at 100", scrambled.at(100), cold.at(100) - 0.02);
  return {{"auto, warm", "#d55e00", warm},
          {"auto", "#0072b2", cold},
          {"auto, 16 pending", "#56b4e9", pending},
          {"auto, inverted prior", "#cc79a7", inverted, true},
          {"auto, scrambled prior", "#e69f00", scrambled, true}};
}

// Each strategy against Kernel Tuner's of the same name.
void JudgeNamed(const std::map<std::string, Curve>& ours,
                const std::map<std::string, Curve>& theirs, Verdicts& verdicts) {
  for (const auto& [name, curve] : theirs) {
    verdicts.AtLeast(name + ", at 200", ours.at(CanonicalStrategyName(name)).at(200),
                     curve.at(200) - 0.02);
  }
}

int Run(const Flags& flags) {
  Verdicts verdicts;
  JudgeProposals(verdicts);
  Scores scores(flags.recordings, flags.first_seed, flags.seeds);
  const auto theirs =
      flags.published ? scores.Published(*flags.published) : std::map<std::string, Curve>();
  for (const auto& row : theirs) ValidateStrategy(row.first, {});
  const Curves cold = scores.Cold("auto", 200);
  const Curves warm = scores.Warm(200);
  std::map<std::string, Curve> ours;
  for (const std::string& name : StrategyNames()) {
    ours[name] = MeanCurve(name == "auto" ? cold : scores.Cold(name, 200));
  }
  std::vector<ChartLine> lines = JudgeAuto(scores, ours.at("auto"), MeanCurve(warm), verdicts);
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
  AddScoreRow(table, "auto, every value plus 1", MeanCurve(scores.Relabeled(200)));
  for (const auto& [name, curve] : ours) {
    if (name != "auto" && name != "random") AddScoreRow(table, name, curve);
  }
  fmt::print("{}\n{}\n{}", table.Render(), ByRecording(cold, warm), verdicts.Render());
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
  program.OnRun([&flags] { return Run(flags); });
  return RunProgram(program, argc, argv);
}

}  // namespace
}  // namespace tunefleet::bench

int main(int argc, char** argv) { return tunefleet::bench::Main(argc, argv); }
