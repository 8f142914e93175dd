#include "client/formats/sections.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

// 0.01 or 1%.
double ReadShare(const Field& field) {
  const std::string text = field.AsText();
  if (!text.ends_with('%')) return field.AsDouble();
  const std::optional<double> percent =
      AsNumber(ValueFromText(text.substr(0, text.find_last_not_of(" %") + 1)));
  if (!percent) field.RefuseAsNot("a share such as 0.01 or 1%");
  return *percent / 100;
}

void ReadMeasure(const Field& section, v1::Measure& measure) {
  section.RequireSection("measure");
  if (const auto field = section.Find("cache")) measure.set_cache(field->AsEnum<v1::Cache>());
  if (const auto field = section.Find("timeout")) *measure.mutable_timeout() = field->AsDuration();
  if (const auto field = section.Find("compile_timeout")) {
    *measure.mutable_compile_timeout() = field->AsDuration();
  }
  if (const auto field = section.Find("timer")) measure.set_timer(field->AsEnum<v1::Timer>());
  if (const auto field = section.Find("stop")) measure.set_stop(field->AsEnum<v1::StoppingRule>());
  if (const auto field = section.Find("precision")) measure.set_precision(ReadShare(*field));
  if (const auto field = section.Find("samples")) measure.set_samples(field->AsInt32());
  if (const auto field = section.Find("max_time")) {
    *measure.mutable_max_time() = field->AsDuration();
  }
  if (const auto field = section.Find("racing")) measure.set_racing(field->AsBool());
}

void ReadObjective(const Field& section, v1::Objective& objective) {
  if (!section.is_map()) section.RefuseAsNot("{minimize: NAME} or {maximize: NAME}");
  section.RequireSection("objective");
  const std::optional<Field> least = section.Find("minimize");
  const std::optional<Field> most = section.Find("maximize");
  if (least.has_value() == most.has_value()) {
    section.Refuse("give either `minimize` or `maximize`; two objectives make a list of two");
  }
  objective.set_metric((most ? *most : *least).AsText());
  objective.set_maximize(most.has_value());
}

void ReadObjectives(const Field& field, v1::Job& job) {
  const std::vector<Field> items = field.Items();
  if (items.empty() || items.size() > 2) {
    field.Refuse("give one or two objectives; put limits on other metrics in `require`");
  }
  ReadObjective(items[0], *job.mutable_objective());
  if (items.size() == 2) ReadObjective(items[1], *job.mutable_second_objective());
}

void ReadSearch(const Field& section, v1::Search& search) {
  section.RequireSection("search");
  if (const auto field = section.Find("strategy")) search.set_strategy(field->AsWord());
  if (const auto field = section.Find("options")) {
    for (const Field& entry : field->Entries()) {
      (*search.mutable_options())[entry.key()] = ToProto(entry.AsValue());
    }
  }
  if (const auto field = section.Find("max_trials")) search.set_max_trials(field->AsInteger());
  if (const auto field = section.Find("max_configs")) search.set_max_configs(field->AsInteger());
  if (const auto field = section.Find("max_time")) *search.mutable_max_time() = field->AsDuration();
  if (const auto field = section.Find("patience")) search.set_patience(field->AsInteger());
  if (const auto field = section.Find("level")) search.set_level(field->AsEnum<v1::Level>());
  if (const auto field = section.Find("seed")) search.set_seed(field->AsSeed());
  if (const auto field = section.Find("warm_start")) search.set_warm_start(field->AsBool());
}

void ReadTuneOnMiss(const Field& section, v1::Job& job) {
  if (section.is_scalar()) {
    if (section.AsBool()) job.mutable_tune_on_miss();
    return;
  }
  section.RequireSection("tune_on_miss");
  v1::TuneOnMiss& tune = *job.mutable_tune_on_miss();
  if (const auto field = section.Find("bounds")) {
    for (const Field& entry : field->Entries()) {
      const std::vector<Value> ends = entry.is_list() ? ReadValueList(entry) : std::vector<Value>{};
      if (ends.size() != 2) entry.Refuse("expected [low, high]");
      v1::Bounds& bounds = (*tune.mutable_bounds())[entry.key()];
      *bounds.mutable_low() = ToProto(ends[0]);
      *bounds.mutable_high() = ToProto(ends[1]);
    }
  }
  if (const auto field = section.Find("max_per_hour")) tune.set_max_per_hour(field->AsInt32());
}

}  // namespace

void ReadSettingSections(const Field& root, v1::Job& job) {
  if (const auto field = root.Find("name")) job.set_name(field->AsText());
  if (const auto field = root.Find("measure")) ReadMeasure(*field, *job.mutable_measure());
  if (const auto field = root.Find("metrics")) {
    for (const Field& entry : field->Entries()) {
      v1::Definition& metric = *job.add_metrics();
      metric.set_name(entry.key());
      metric.set_expression(entry.AsExpression());
    }
  }
  if (const auto field = root.Find("objective")) ReadObjectives(*field, job);
  if (const auto field = root.Find("require")) {
    for (const Field& item : field->Items()) {
      // As an expression, a list would be true whatever it holds.
      if (item.is_list()) item.RefuseAsNot("one expression");
      job.add_require(item.AsExpression());
    }
  }
  if (const auto field = root.Find("profile")) job.set_profile(field->AsText());
  if (const auto field = root.Find("search")) ReadSearch(*field, *job.mutable_search());
  if (const auto field = root.Find("targets")) {
    for (const Field& item : field->Items()) job.add_targets(item.AsText());
  }
  if (const auto field = root.Find("tune_on_miss")) ReadTuneOnMiss(*field, job);
}

}  // namespace tunefleet::formats
