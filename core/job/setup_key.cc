// Stored trials are found by this key. Changing a record makes every one of them a miss, so a new
// setting adds its record only where a job uses it. A field without a record counts all the same:
// see unresolved_fields.h.

#include <algorithm>

#include "core/identity/record_digest.h"
#include "core/job/check_version.h"
#include "core/job/job_model.h"
#include "core/job/plan.h"
#include "core/wire/durations.h"
#include "core/wire/words.h"

namespace tunefleet {
namespace {

void AddNumber(std::string_view tag, double number, RecordDigest& digest) {
  digest.Add(tag, ToText(Value(number)));
}

void AddPassing(std::vector<PassedName> names, RecordDigest& digest) {
  std::ranges::sort(names, {}, &PassedName::name);
  for (const PassedName& passed : names) digest.Add(ToWord(passed.passing), passed.name);
}

void AddMeasure(const v1::Measure& measure, RecordDigest& digest) {
  const auto add_time = [&](std::string_view tag, const google::protobuf::Duration& time) {
    digest.Add(tag, FromProto(time).count());
  };
  if (measure.cache() != v1::CACHE_UNSPECIFIED) digest.Add("cache", ToWord(measure.cache()));
  if (measure.timer() == v1::TIMER_RETURNED) digest.Add("timer", ToWord(measure.timer()));
  if (measure.stop() != v1::STOPPING_RULE_UNSPECIFIED) digest.Add("stop", ToWord(measure.stop()));
  if (measure.has_timeout()) add_time("timeout", measure.timeout());
  if (measure.has_compile_timeout()) add_time("compile_timeout", measure.compile_timeout());
  if (measure.has_max_time()) add_time("max_time", measure.max_time());
  if (measure.has_precision()) AddNumber("precision", measure.precision(), digest);
  if (measure.has_samples()) digest.Add("samples", measure.samples());
  if (measure.has_racing() && !measure.racing()) digest.Add("racing", "off");
}

void AddSteps(const std::vector<ResolvedStep>& steps, RecordDigest& digest) {
  for (const ResolvedStep& step : steps) {
    digest.Add("step", step.entry);
    digest.AddEach("block", step.launch.block);
    digest.AddEach("grid", step.launch.grid);
    digest.Add("shared_bytes", step.launch.shared_bytes);
    digest.AddEach("position", step.arguments);
  }
}

void AddExpected(const FileContents& expected, RecordDigest& digest) {
  digest.Add("expected", expected.digest);
  digest.Add("offset", expected.offset_bytes);
  if (expected.stored_type) digest.Add("stored", NameOf(*expected.stored_type));
}

void AddArgument(const ResolvedArgument& argument, RecordDigest& digest) {
  digest.Add("argument", argument.name);
  digest.Add("contents", argument.contents_key);
  digest.Add("access", ToWord(argument.access));
  digest.Add("memory", ToWord(argument.memory));
  digest.Add("symbol", argument.symbol);
  digest.AddEach("extent", argument.shape);
  if (argument.same_as) {
    digest.Add("same_as", argument.same_as->position);
    digest.Add("offset_bytes", argument.same_as->offset_bytes);
  }
  if (argument.compare == v1::COMPARE_NONE) return;
  digest.Add("compare", ToWord(argument.compare));
  if (argument.against_baseline) digest.Add("against", "baseline");
  AddNumber("rtol", argument.tolerance.rtol, digest);
  AddNumber("atol", argument.tolerance.atol, digest);
  AddNumber("rms_tol", argument.tolerance.rms_tol, digest);
  if (argument.tolerance.given) digest.Add("tolerance", "given");
  if (argument.expected) AddExpected(*argument.expected, digest);
}

void AddOutput(const ResolvedOutput& output, const v1::Verify& verify, RecordDigest& digest) {
  digest.Add("output", output.file);
  digest.Add("format", static_cast<int>(output.format));
  if (output.type) digest.Add("type", NameOf(*output.type));
  digest.Add("compare", ToWord(output.compare));
  if (output.rtol) AddNumber("rtol", *output.rtol, digest);
  if (output.atol) AddNumber("atol", *output.atol, digest);
  if (verify.has_rtol()) AddNumber("float_rtol", verify.rtol(), digest);
  if (verify.has_atol()) AddNumber("float_atol", verify.atol(), digest);
  if (output.expected) AddExpected(*output.expected, digest);
}

// The reference runs with the baseline's config, so it is the baseline's key that describes it. It
// may well fail to resolve with another config, and that says nothing about that config.
void AddReference(const KernelCode& reference, const Bindings& bindings, RecordDigest& digest) {
  try {
    reference.AddToKey(bindings, digest);
    AddSteps(reference.ResolveSteps(bindings), digest);
  } catch (const Error&) {
    digest.Add("unresolved", "reference");
  }
}

void AddResolved(const JobModel& model, const Values& config, const Bindings& bindings,
                 RecordDigest& digest) {
  const ResolvedConfig resolved = model.ResolveRun(model.kernel, config, bindings);
  if (model.kernel) {
    model.kernel->AddToKey(bindings, digest);
  } else {
    digest.Add("build", resolved.build.key);
    digest.AddEach("run", resolved.run);
    digest.Add("result_format", resolved.result.format());
    digest.Add("result_file", resolved.result.file());
    digest.Add("benchmark", resolved.result.benchmark());
    digest.Add("time", resolved.result.time());
    digest.Add("unit", resolved.result.unit());
    for (const ResolvedOutput& output : resolved.outputs) {
      AddOutput(output, model.job.verify(), digest);
    }
  }
  AddSteps(resolved.steps, digest);
  for (const ResolvedArgument& argument : resolved.arguments) AddArgument(argument, digest);
  for (const auto& [name, value] : resolved.environment) digest.Add("variable", name + '=' + value);
  if (!model.reference) return;
  digest.Add("reference", model.reference_code_key);
  AddReference(*model.reference, bindings, digest);
}

}  // namespace

std::string Plan::SetupKey(const Values& config, const Values& workload,
                           const Values& limits) const {
  RecordDigest digest;
  digest.Add("setup", model_->code_key);
  digest.Add("check", kCheckVersion);
  digest.Add("workload", ToJsonText(workload));
  digest.Add("config", ToJsonText(config));
  AddPassing(model_->passed_names, digest);
  digest.Add("verification", job().verify().disabled() ? "off" : ToWord(verification()));
  AddMeasure(job().measure(), digest);
  if (needs_sensors()) digest.Add("sensors", "on");
  if (const std::string& key = model_->key_of_unresolved_fields; !key.empty()) {
    digest.Add("as_written", key);
  }
  try {
    AddResolved(*model_, config, model_->Bind(config, workload, limits), digest);
  } catch (const Error& error) {
    digest.Add("unresolved", error.what());
  }
  return digest.FinishHex();
}

}  // namespace tunefleet
