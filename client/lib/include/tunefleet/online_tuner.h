// Tunes inside a running program that repeats one step, with no server.
//
//   tunefleet::OnlineTuner tuner({.parameters = {{"tile", {8, 16, 32}}, {"fuse", {false, true}}}});
//   for (int step = 0; step < steps; ++step) {
//     tuner.Step([&](const tunefleet::Values& config) { Advance(config.at("tile").as_int()); });
//   }
//   std::cout << tuner.Summary().text;
//
// A run is a few steps with one config. After the last run the leaders are timed again in turns,
// and from then on every step gets the winner. The tuner does not see the outputs: every config of
// the space must be right.
//
// The same options and times give the same configs, so MPI ranks stay in step if each passes the
// slowest rank's time.
#ifndef TUNEFLEET_ONLINE_TUNER_H_
#define TUNEFLEET_ONLINE_TUNER_H_

#include <tunefleet/c.h>
#include <tunefleet/client.h>
#include <tunefleet/values.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tunefleet {
inline namespace api1 {

enum class OnlineMode {
  // The steps that try configs are real work. Nothing is done twice, but early steps are slower.
  kRuntime,
  // All the tuning is done at the first step, which is rehearsed over and over: `save` is called
  // before the first rehearsal and `restore` after each. Every real step gets the winner.
  kPreemptive,
};

struct OnlineOptions {
  // Each parameter's values. A repeated value counts once.
  std::map<std::string, std::vector<Value>> parameters{};

  // Expressions, as in a job file. They may name the query's workload and `device.` limits.
  std::vector<std::string> constraints{};

  OnlineMode mode = OnlineMode::kRuntime;
  std::function<void()> save{};     // Copies away all that a step changes.
  std::function<void()> restore{};  // Puts it back.

  // As in a job file's `search`. A space of at most `max_runs` configs is tried in full.
  std::string strategy = "auto";
  Values strategy_options{};
  std::int64_t seed = 0;
  int max_runs = 50;

  // A run has this many steps that are not timed, for compiling and caches, and then this many
  // whose median is its time. It ends early if it takes over twice the leader's time.
  int warmup_steps = 1;
  int steps_per_run = 3;

  // The section whose time is minimised. Default: the whole step's.
  std::string section{};
};

struct OnlineRun {
  Values config;
  int steps = 0;                  // With its warm-up, and its turns among the leaders.
  std::optional<double> time_ms;  // Unset if it failed, or its times could not be believed.
  std::map<std::string, double> sections_ms;
};

struct OnlineSummary {
  std::vector<OnlineRun> runs;      // Those that have ended, in order.
  std::optional<OnlineRun> winner;  // Until it has settled, the leader.
  bool settled = false;
  std::string text;  // All of this as a table.
};

// Its functions throw std::runtime_error if they are called out of turn or every config has failed,
// and pass on what a hook throws. Not thread-safe.
class OnlineTuner {
 public:
  // Of `query` it uses the workload and device for the constraints, the default config as the first
  // to try, and the kernel and server for Report. Throws std::runtime_error if the options are
  // wrong.
  explicit OnlineTuner(const OnlineOptions& options, const Query& query = {});

  // Does one real step by calling `step(config)`, after any rehearsals. `step` returns its time in
  // milliseconds, or nothing to be timed by the wall clock; it must then wait for the device. If it
  // throws, its config counts as failed and the exception is passed on.
  template <typename Function>
  void Step(Function&& step);

  // The same in parts. The config is valid until the next BeginStep.
  //
  //   do { Advance(tuner.BeginStep()); } while (!tuner.EndStep(ElapsedMs()));
  const Values& BeginStep();

  // Adds to a named part of the step that has begun.
  void AddSection(const std::string& name, double time_ms) {
    Check(tunefleet_tuner_add_section(handle_.get(), name.c_str(), time_ms));
  }

  // False if the step was a rehearsal. A time that is not positive and finite never wins.
  bool EndStep(double time_ms) {
    return Check(tunefleet_tuner_end_step(handle_.get(), time_ms)) == 1;
  }

  // In place of EndStep, if the config could not be compiled or launched. It is not given again.
  void FailStep() { Check(tunefleet_tuner_fail_step(handle_.get())); }

  // True once every step gets the winner.
  [[nodiscard]] bool settled() const { return tunefleet_tuner_settled(handle_.get()) != 0; }

  [[nodiscard]] OnlineSummary Summary() const;

  // Sends the runs to the server, within the query's deadline. They guide the kernel's later
  // searches, but never become a best. Returns why they were not sent; nothing if they were.
  [[nodiscard]] std::optional<std::string> Report() const {
    if (tunefleet_tuner_report(handle_.get()) == 0) return std::nullopt;
    return tunefleet_last_error();
  }

  // The rest of this file carries these across the C interface.
 private:
  struct Hooks {
    std::function<void()> save;
    std::function<void()> restore;
    std::exception_ptr thrown;
  };

  template <std::function<void()> Hooks::* hook>
  static int CallHook(void* context) noexcept {
    Hooks& hooks = *static_cast<Hooks*>(context);
    try {
      (hooks.*hook)();
      return 0;
    } catch (...) {
      hooks.thrown = std::current_exception();
      return 1;
    }
  }

  int Check(int status) {
    if (status >= 0) return status;
    if (hooks_->thrown) std::rethrow_exception(std::exchange(hooks_->thrown, nullptr));
    throw std::runtime_error(tunefleet_last_error());
  }

  static int AddValue(tunefleet_tuner_options* to, const char* name, const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value.variant())) {
      return tunefleet_tuner_options_add_string(to, name, text->c_str());
    }
    if (std::holds_alternative<double>(value.variant())) {
      return tunefleet_tuner_options_add_float(to, name, value.as_float());
    }
    if (std::holds_alternative<bool>(value.variant())) {
      return tunefleet_tuner_options_add_bool(to, name, value.as_bool() ? 1 : 0);
    }
    return tunefleet_tuner_options_add_int(to, name, value.as_int());
  }

  std::unique_ptr<Hooks> hooks_;
  detail::Owner<tunefleet_tuner> handle_{nullptr, tunefleet_tuner_free};
  Values config_;
};

inline OnlineTuner::OnlineTuner(const OnlineOptions& options, const Query& query)
    : hooks_(new Hooks{options.save, options.restore, nullptr}) {
  const detail::Owner<tunefleet_tuner_options> copy(tunefleet_tuner_options_new(),
                                                    tunefleet_tuner_options_free);
  tunefleet_tuner_options* to = copy.get();
  for (const auto& [name, values] : options.parameters) {
    if (values.empty()) throw std::runtime_error("parameter \"" + name + "\" has no values");
    for (const Value& value : values) Check(AddValue(to, name.c_str(), value));
  }
  for (const std::string& constraint : options.constraints) {
    Check(tunefleet_tuner_options_add_constraint(to, constraint.c_str()));
  }
  if (options.mode == OnlineMode::kPreemptive) {
    Check(tunefleet_tuner_options_set_preemptive(
        to, options.save ? CallHook<&Hooks::save> : nullptr,
        options.restore ? CallHook<&Hooks::restore> : nullptr, hooks_.get()));
  }
  Check(tunefleet_tuner_options_set_strategy(to, options.strategy.c_str()));
  detail::Fill(tunefleet_tuner_options_strategy_options(to), options.strategy_options);
  Check(tunefleet_tuner_options_set_seed(to, options.seed));
  Check(tunefleet_tuner_options_set_max_runs(to, options.max_runs));
  Check(tunefleet_tuner_options_set_warmup_steps(to, options.warmup_steps));
  Check(tunefleet_tuner_options_set_steps_per_run(to, options.steps_per_run));
  Check(tunefleet_tuner_options_set_section(to, options.section.c_str()));
  handle_.reset(tunefleet_tuner_new(to, detail::Copy(query).get()));
  Check(handle_ ? 0 : -1);
}

inline const Values& OnlineTuner::BeginStep() {
  const tunefleet_values* config = tunefleet_tuner_begin_step(handle_.get());
  Check(config != nullptr ? 0 : -1);
  return config_ = detail::Read(config);
}

template <typename Function>
void OnlineTuner::Step(Function&& step) {
  double time_ms = 0;
  do {
    const Values& config = BeginStep();
    try {
      if constexpr (std::is_void_v<std::invoke_result_t<Function&, const Values&>>) {
        const auto start = std::chrono::steady_clock::now();
        step(config);
        const auto taken = std::chrono::steady_clock::now() - start;
        time_ms = std::chrono::duration<double, std::milli>(taken).count();
      } else {
        time_ms = step(config);
      }
    } catch (...) {
      FailStep();
      throw;
    }
  } while (!EndStep(time_ms));
}

inline OnlineSummary OnlineTuner::Summary() const {
  const tunefleet_tuner* from = handle_.get();
  OnlineSummary summary;
  for (int i = 0; i < tunefleet_tuner_run_count(from); ++i) {
    OnlineRun& run = summary.runs.emplace_back();
    run.config = detail::Read(tunefleet_tuner_run_config(from, i));
    run.steps = tunefleet_tuner_run_steps(from, i);
    if (const double time = tunefleet_tuner_run_time_ms(from, i); time > 0) run.time_ms = time;
    for (const auto& [name, time] : detail::Read(tunefleet_tuner_run_sections_ms(from, i))) {
      run.sections_ms[name] = time.as_float();
    }
    if (i == tunefleet_tuner_winner(from)) summary.winner = run;
  }
  summary.settled = settled();
  summary.text = detail::TextOf(tunefleet_tuner_summary, from);
  return summary;
}

}  // namespace api1
}  // namespace tunefleet

#endif  // TUNEFLEET_ONLINE_TUNER_H_
