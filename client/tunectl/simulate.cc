#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "client/display/phrases.h"
#include "client/display/table.h"
#include "client/recordings/simulation.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct SimulateFlags {
  std::string recording;
  std::string strategy = "auto";
  std::vector<std::string> options;
  std::size_t max_trials = 200;
  std::size_t seeds = 1;
  std::size_t batch = 1;
  std::vector<std::string> priors;
  std::optional<std::size_t> prior_trials;
};

// For each number of trials, the score of each run.
using ScoresByTrials = std::map<std::size_t, std::vector<double>>;

Values ReadStrategyOptions(const std::vector<std::string>& assignments) {
  Values options;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw BadInput(fmt::format(R"(--option takes NAME=VALUE, not "{}")", assignment));
    }
    options[assignment.substr(0, equals)] = ValueFromText(assignment.substr(equals + 1));
  }
  return options;
}

Recording ReadTimedRecording(const std::string& path) {
  Recording recording = ReadRecording(path);
  if (recording.interrupted) {
    Remark(fmt::format("{} was interrupted; using its {}.", path,
                       Counted(std::ssize(recording.trials), "whole record")));
  }
  if (std::ranges::count(recording.trials, RecordedStatus::kOk, &RecordedTrial::status) == 0) {
    const std::string word = recording.trials.empty() ? "" : recording.trials.front().message;
    throw BadInput(fmt::format(
        "{}: has no config with a time{}", path,
        word.empty() || word == kNoRecordedTime
            ? ""
            : fmt::format(R"(; its first has the text "{}" in place of a number)", word)));
  }
  return recording;
}

std::vector<std::vector<Point>> RunSeeds(const SimulateFlags& flags, Simulation simulation,
                                         const RecordedSpace& recorded) {
  std::vector<RecordedSpace> searched_sources;
  for (const std::string& path : flags.priors) {
    const Recording source = ReadTimedRecording(path);
    const auto is_tuned = [&](const Parameter& parameter) {
      return std::ranges::count(recorded.space()->parameters(), parameter.name, &Parameter::name) >
             0;
    };
    if (std::ranges::none_of(source.parameters, is_tuned)) {
      Remark(fmt::format("{} has no parameter of {}, so it cannot help.", path, flags.recording));
    }
    if (flags.prior_trials) {
      searched_sources.emplace_back(source);
    } else {
      simulation.priors.push_back(WholePrior(source));
    }
  }
  std::vector<std::vector<Point>> runs;
  for (simulation.seed = 0; simulation.seed < flags.seeds; ++simulation.seed) {
    if (flags.prior_trials) {
      simulation.priors.clear();
      for (const RecordedSpace& source : searched_sources) {
        simulation.priors.push_back(SimulatePrior(source, *flags.prior_trials, simulation.seed));
      }
    }
    runs.push_back(Simulate(recorded, simulation));
  }
  return runs;
}

// At 10, 25, 50, 100, 200 and so on, and at the end of the budget.
ScoresByTrials ScoreRuns(const RecordedSpace& recorded, const std::vector<std::vector<Point>>& runs,
                         std::size_t max_trials) {
  ScoresByTrials scores = {{max_trials, {}}};
  for (std::size_t trials = 10; trials < max_trials;
       trials = std::max<std::size_t>(25, 2 * trials)) {
    scores[trials] = {};
  }
  for (auto& [trials, by_run] : scores) {
    for (const auto& tried : runs) by_run.push_back(recorded.Score(tried, trials));
  }
  return scores;
}

double MeanScore(const std::vector<double>& scores) {
  double sum = 0;
  for (const double score : scores) sum += score;
  return sum / static_cast<double>(scores.size());
}

Json SimulationJson(const Space& space, const std::vector<std::vector<Point>>& runs,
                    const ScoresByTrials& scores) {
  std::vector<std::string> order;
  for (const Parameter& parameter : space.parameters()) order.push_back(parameter.name);
  Json score = Json::Object();
  for (const auto& [trials, by_run] : scores) score.Set(std::to_string(trials), MeanScore(by_run));
  Json list = Json::List();
  for (std::size_t seed = 0; seed < runs.size(); ++seed) {
    Json configs = Json::List();
    for (const Point& point : runs[seed]) configs.Add(Json::Of(space.ConfigOf(point), order));
    list.Add(Json::Object().Set("seed", seed).Set("configs", configs));
  }
  return Json::Object().Set("score", score).Set("runs", list);
}

std::string SimulationText(const SimulateFlags& flags, const RecordedSpace& recorded,
                           const ScoresByTrials& scores) {
  Table table({">trials", ">score", ">worst", ">at optimum"});
  for (const auto& [trials, by_run] : scores) {
    table.Add({std::to_string(trials), fmt::format("{:.3f}", MeanScore(by_run)),
               fmt::format("{:.3f}", std::ranges::min(by_run)),
               fmt::format("{}/{}", std::ranges::count(by_run, 1.0), by_run.size())});
  }
  return fmt::format("{} on {}, {}. The score is the optimum ({}) over the best time found.\n\n{}",
                     CanonicalStrategyName(flags.strategy),
                     Counted(static_cast<std::int64_t>(recorded.space()->size()), "config"),
                     Counted(static_cast<std::int64_t>(flags.seeds), "seed"),
                     TimeText(recorded.optimum_ms()), table.Render());
}

int RunSimulate(const SimulateFlags& flags, const Context& context) {
  const Simulation simulation{.strategy = flags.strategy,
                              .options = ReadStrategyOptions(flags.options),
                              .max_trials = flags.max_trials,
                              .batch = flags.batch};
  ValidateStrategy(simulation.strategy, simulation.options);
  if (flags.prior_trials && flags.priors.empty()) throw BadInput("--prior-trials needs --prior");
  if (!flags.priors.empty() && !StrategyUsesPriors(flags.strategy)) {
    Remark(fmt::format(R"(Strategy "{}" does not use priors.)", flags.strategy));
  } else if (flags.priors.size() > kMaxPriors) {
    Remark(fmt::format("Only the first {} priors are used.", kMaxPriors));
  }

  const RecordedSpace recorded(ReadTimedRecording(flags.recording));
  const auto runs = RunSeeds(flags, simulation, recorded);
  const ScoresByTrials scores = ScoreRuns(recorded, runs, flags.max_trials);
  if (context.json) {
    PrintJson(SimulationJson(*recorded.space(), runs, scores));
  } else {
    Print(SimulationText(flags, recorded, scores));
  }
  return kExitDone;
}

}  // namespace

void DeclareSimulate(Command& command, Context& context) {
  const auto flags = std::make_shared<SimulateFlags>();
  command.Positional("RECORDING", flags->recording,
                     "A Kernel Tuner cache or T4 file, gzipped or not");
  command.Option("--strategy", "NAME", flags->strategy, "The strategy to run (default: auto)")
      .Suggest(StrategyNames());
  command.Option("--option", "NAME=VALUE", flags->options, "An option of the strategy");
  command.Option("--max-trials", "N", flags->max_trials, "Trials in each run (default: 200)")
      .Within(1, 1000000000);
  command.Option("--seeds", "N", flags->seeds, "Run with seeds 0 to N-1 (default: 1)").Within(1);
  command
      .Option("--batch", "N", flags->batch,
              "Keep N trials pending, which finish out of order (default: 1)")
      .Within(1);
  command.Option("--prior", "RECORDING", flags->priors, "A related recording, for a warm start");
  command
      .Option("--prior-trials", "N", flags->prior_trials,
              "Of each prior, give only what an auto search of N trials sees (default: all)")
      .Within(1);
  command.SetNotes(fmt::format("Strategies: {}.", fmt::join(StrategyNames(), ", ")));
  command.OnRun([flags, &context] { return RunSimulate(*flags, context); });
}

}  // namespace tunefleet::client
