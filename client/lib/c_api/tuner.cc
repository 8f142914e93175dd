#include <algorithm>
#include <utility>

#include "client/lib/c_api/boundary.h"
#include "client/lib/stepper.h"

struct tunefleet_tuner_options : tunefleet::library::StepperOptions {};

struct tunefleet_tuner : tunefleet::library::Stepper {
  using Stepper::Stepper;
};

namespace tunefleet::library {
namespace {

template <typename Make>
int AddParameterValue(tunefleet_tuner_options* options, const char* name, Make make) {
  return Changed(options, [&](StepperOptions& own) {
    const std::string key = RequiredText(name, "the name");
    Value value = make();
    auto parameter = std::ranges::find(own.parameters, key, &Parameter::name);
    if (parameter == own.parameters.end()) parameter = own.parameters.insert(parameter, {key, {}});
    parameter->values.push_back(std::move(value));
  });
}

// The program's own code may take long, or fork.
bool RunHook(tunefleet_hook hook, void* context) {
  const ForksAllowed outside;
  return hook(context) == 0;
}

const OnlineSearch::Run* RunAt(const tunefleet_tuner* tuner, int index) {
  return tuner == nullptr ? nullptr : ItemAt(tuner->search().runs(), index);
}

}  // namespace

extern "C" {

tunefleet_tuner_options* tunefleet_tuner_options_new() {
  return Guarded([] { return new tunefleet_tuner_options; }, nullptr);
}

void tunefleet_tuner_options_free(tunefleet_tuner_options* options) { delete options; }

int tunefleet_tuner_options_add_bool(tunefleet_tuner_options* options, const char* name,
                                     int value) {
  return AddParameterValue(options, name, [&] { return value != 0; });
}

int tunefleet_tuner_options_add_int(tunefleet_tuner_options* options, const char* name,
                                    int64_t value) {
  return AddParameterValue(options, name, [&] { return value; });
}

int tunefleet_tuner_options_add_float(tunefleet_tuner_options* options, const char* name,
                                      double value) {
  return AddParameterValue(options, name, [&] { return value; });
}

int tunefleet_tuner_options_add_string(tunefleet_tuner_options* options, const char* name,
                                       const char* value) {
  return AddParameterValue(options, name, [&] { return RequiredText(value, "the value"); });
}

int tunefleet_tuner_options_add_constraint(tunefleet_tuner_options* options,
                                           const char* expression) {
  return Changed(options, [&](StepperOptions& own) {
    own.constraints.push_back(RequiredText(expression, "the expression"));
  });
}

int tunefleet_tuner_options_set_strategy(tunefleet_tuner_options* options, const char* strategy) {
  return Changed(options, [&](StepperOptions& own) { own.settings.strategy = OrEmpty(strategy); });
}

tunefleet_values* tunefleet_tuner_options_strategy_options(tunefleet_tuner_options* options) {
  return options == nullptr ? nullptr : HandleOf(options->settings.strategy_options);
}

int tunefleet_tuner_options_set_seed(tunefleet_tuner_options* options, int64_t seed) {
  return Changed(options, [&](StepperOptions& own) { own.settings.seed = seed; });
}

int tunefleet_tuner_options_set_max_runs(tunefleet_tuner_options* options, int runs) {
  return Changed(options, [&](StepperOptions& own) { own.settings.max_runs = runs; });
}

int tunefleet_tuner_options_set_steps_per_run(tunefleet_tuner_options* options, int steps) {
  return Changed(options, [&](StepperOptions& own) { own.settings.steps_per_run = steps; });
}

int tunefleet_tuner_options_set_warmup_steps(tunefleet_tuner_options* options, int steps) {
  return Changed(options, [&](StepperOptions& own) { own.settings.warmup_steps = steps; });
}

int tunefleet_tuner_options_set_section(tunefleet_tuner_options* options, const char* name) {
  return Changed(options, [&](StepperOptions& own) { own.section = OrEmpty(name); });
}

int tunefleet_tuner_options_set_preemptive(tunefleet_tuner_options* options, tunefleet_hook save,
                                           tunefleet_hook restore, void* context) {
  return Changed(options, [&](StepperOptions& own) {
    if (save == nullptr) RefuseNull("the preemptive mode's save hook");
    if (restore == nullptr) RefuseNull("the preemptive mode's restore hook");
    own.save = [save, context] { return RunHook(save, context); };
    own.restore = [restore, context] { return RunHook(restore, context); };
  });
}

tunefleet_tuner* tunefleet_tuner_new(const tunefleet_tuner_options* options,
                                     const tunefleet_query* query) {
  return Guarded(
      [&] {
        return new tunefleet_tuner(NotNull(options, "the options object"),
                                   query == nullptr ? tunefleet_query() : *query);
      },
      nullptr);
}

void tunefleet_tuner_free(tunefleet_tuner* tuner) { delete tuner; }

const tunefleet_values* tunefleet_tuner_begin_step(tunefleet_tuner* tuner) {
  return Guarded([&] { return HandleOf(NotNull(tuner, "the tuner").BeginStep()); }, nullptr);
}

int tunefleet_tuner_add_section(tunefleet_tuner* tuner, const char* name, double time_ms) {
  return Changed(tuner,
                 [&](Stepper& own) { own.AddSection(RequiredText(name, "the name"), time_ms); });
}

int tunefleet_tuner_end_step(tunefleet_tuner* tuner, double time_ms) {
  return Guarded([&] { return NotNull(tuner, "the tuner").EndStep(time_ms) ? 1 : 0; }, -1);
}

int tunefleet_tuner_fail_step(tunefleet_tuner* tuner) {
  return Changed(tuner, [](Stepper& own) { own.FailStep(); });
}

int tunefleet_tuner_settled(const tunefleet_tuner* tuner) {
  return tuner != nullptr && tuner->search().is_over() ? 1 : 0;
}

int tunefleet_tuner_run_count(const tunefleet_tuner* tuner) {
  return tuner == nullptr ? 0 : static_cast<int>(tuner->search().runs().size());
}

const tunefleet_values* tunefleet_tuner_run_config(const tunefleet_tuner* tuner, int run) {
  const OnlineSearch::Run* found = RunAt(tuner, run);
  return found == nullptr ? nullptr : HandleOf(found->config);
}

int tunefleet_tuner_run_steps(const tunefleet_tuner* tuner, int run) {
  const OnlineSearch::Run* found = RunAt(tuner, run);
  return found == nullptr ? 0 : found->steps;
}

double tunefleet_tuner_run_time_ms(const tunefleet_tuner* tuner, int run) {
  const OnlineSearch::Run* found = RunAt(tuner, run);
  return found == nullptr || found->status != OnlineSearch::Status::kOk ? 0 : found->time_ms;
}

const tunefleet_values* tunefleet_tuner_run_sections_ms(const tunefleet_tuner* tuner, int run) {
  const OnlineSearch::Run* found = RunAt(tuner, run);
  return found == nullptr ? nullptr : HandleOf(found->sections_ms);
}

int tunefleet_tuner_winner(const tunefleet_tuner* tuner) {
  return Guarded(
      [&] {
        const std::optional<std::size_t> leader = NotNull(tuner, "the tuner").search().Leader();
        return leader ? static_cast<int>(*leader) : -1;
      },
      -1);
}

size_t tunefleet_tuner_summary(const tunefleet_tuner* tuner, char* buffer, size_t size) {
  return WriteText([&] { return NotNull(tuner, "the tuner").Summary(); }, buffer, size);
}

int tunefleet_tuner_report(const tunefleet_tuner* tuner) {
  return Changed(tuner, [](const Stepper& own) { own.Report(); });
}

}  // extern "C"
}  // namespace tunefleet::library
