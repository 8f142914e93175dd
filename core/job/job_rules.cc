#include "core/job/job_rules.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string_view>

#include "core/identity/placeholders.h"
#include "core/identity/record_digest.h"
#include "core/job/by_value.h"
#include "core/job/flat_arguments.h"
#include "core/wire/values.h"

namespace tunefleet {
namespace {

using JobTexts = std::vector<std::string_view>;
using JobWords = std::set<std::string_view>;

constexpr std::int64_t kLeastPlainSize = 8;

// Words, and other characters one by one, without white space.
JobTexts TokensOf(std::string_view text) {
  JobTexts tokens;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, std::max<std::size_t>(WordLength(text), 1));
    if (std::isspace(static_cast<unsigned char>(token[0])) == 0) tokens.push_back(token);
    text.remove_prefix(token.size());
  }
  return tokens;
}

// The tokens of `texts`, and of the `let` entries that they read.
JobWords WordsReadBy(const JobTexts& texts, const v1::Job& job) {
  JobWords words;
  const auto add = [&words](std::string_view text) {
    for (const std::string_view token : TokensOf(text)) words.insert(token);
  };
  std::ranges::for_each(texts, add);
  for (int index = job.let_size() - 1; index >= 0; --index) {
    if (words.contains(job.let(index).name())) add(job.let(index).expression());
  }
  return words;
}

// The types and sizes of the arguments.
JobTexts LayoutTexts(const v1::Job& job) {
  JobTexts texts;
  for (const FlatArgument& flat : FlattenArguments(job)) {
    const v1::Argument& argument = *flat.given;
    texts.insert(texts.end(), argument.strides().begin(), argument.strides().end());
    texts.insert(texts.end(), {argument.type(), argument.size(), argument.offset()});
    texts.insert(texts.end(), argument.shape().begin(), argument.shape().end());
    for (const TextPiece& piece : SplitAtPlaceholders(argument.file())) {
      if (piece.is_placeholder) texts.push_back(piece.text);
    }
  }
  return texts;
}

std::vector<const v1::Launch*> LaunchesOf(const v1::Job& job) {
  std::vector<const v1::Launch*> launches = {&job.launch()};
  for (const v1::Step& step : job.steps()) launches.push_back(&step.launch());
  return launches;
}

JobTexts LaunchTexts(const v1::Job& job) {
  JobTexts texts;
  for (const v1::Launch* launch : LaunchesOf(job)) {
    for (const auto* extents :
         {&launch->block(), &launch->threads(), &launch->grid(), &launch->cluster()}) {
      texts.insert(texts.end(), extents->begin(), extents->end());
    }
    texts.emplace_back(launch->shared_bytes());
  }
  // A tensor map's tile is tuned as a block is.
  for (const FlatArgument& argument : FlattenArguments(job)) {
    texts.insert(texts.end(), argument.given->box().begin(), argument.given->box().end());
    texts.emplace_back(argument.given->swizzle());
  }
  return texts;
}

// Sets `form` and `numbers`.
class FormWriter {
 public:
  explicit FormWriter(const v1::Job& job) : job_(job) {}

  void Write(v1::JobRules& rules) {
    std::set<std::string_view> names;
    for (const v1::Parameter& parameter : job_.parameters()) names.insert(parameter.name());
    form_.AddEach("parameter", names);
    for (const v1::Argument& argument : job_.arguments()) AddArgument(argument);
    for (const v1::Launch* launch : LaunchesOf(job_)) {
      for (const std::string& text : launch->block()) Add("block", text);
      for (const std::string& text : launch->threads()) Add("threads", text);
      for (const std::string& text : launch->grid()) Add("grid", text);
      Add("shared_bytes", launch->shared_bytes());
      for (const std::string& text : launch->cluster()) Add("cluster", text);
      if (launch->cooperative()) form_.Add("launch", "cooperative");
    }
    const JobWords read = WordsReadBy(added_, job_);
    for (const v1::Definition& entry : job_.let()) {
      if (read.contains(entry.name())) Add("let:" + entry.name(), entry.expression());
    }
    rules.set_form(form_.FinishHex());
    rules.set_numbers(numbers_.FinishHex());
  }

 private:
  void AddArgument(const v1::Argument& argument) {
    const std::optional<ValueType> type = ValueTypeNamed(argument.type());
    form_.Add("argument", type ? NameOf(type->element) : argument.type());
    if (type && type->lanes > 1) form_.Add("lanes", type->lanes);
    added_.emplace_back(argument.type());
    Add("size", argument.size());
    for (const std::string& text : argument.shape()) Add("extent", text);
    if (!argument.file().empty()) numbers_.Add("file", argument.file());
    if (!argument.same_as().empty()) form_.Add("same_as", argument.same_as());
    Add("offset", argument.offset());
    // A float is a coefficient, and no size.
    if (!type || IsInteger(type->element)) {
      Add("value", argument.value());
      for (const std::string& text : argument.values()) Add("value", text);
    }
    if (!argument.values().empty()) form_.Add("values", argument.values().size());
    if (argument.null_pointer()) form_.Add("pointer", "null");
    for (const std::string& text : argument.box()) Add("box", text);
    for (const std::string& text : argument.strides()) Add("stride", text);
    Add("swizzle", argument.swizzle());
    Add("align", argument.align());
    if (!argument.fields().empty()) form_.Add("fields", argument.fields().size());
    for (const v1::Argument& field : argument.fields()) AddArgument(field);
  }

  void Add(std::string_view tag, std::string_view expression) {
    if (expression.empty()) return;
    added_.push_back(expression);
    std::string form;
    for (const std::string_view token : TokensOf(expression)) {
      const bool is_number = std::isdigit(static_cast<unsigned char>(token[0])) != 0;
      if (is_number) numbers_.Add(tag, token);
      form.append(is_number ? "#" : token).push_back(' ');
    }
    form_.Add(tag, form);
  }

  const v1::Job& job_;
  RecordDigest form_;
  RecordDigest numbers_;
  JobTexts added_;
};

// Each value once.
std::set<Value> DistinctValues(const v1::Parameter& parameter) {
  std::set<Value> values;
  for (const v1::Value& value : parameter.values()) values.insert(FromProto(value));
  return values;
}

// A word or a size says what is computed. So does a constant among tuned parameters, unless it
// shapes the launch or the space. Without tuned ones, the job only names a config.
void AddFixed(const v1::Job& job, v1::JobRules& rules) {
  JobTexts tuning = LaunchTexts(job);
  tuning.insert(tuning.end(), job.constraints().begin(), job.constraints().end());
  const JobWords knobs = WordsReadBy(tuning, job);
  const JobWords layout = WordsReadBy(LayoutTexts(job), job);
  const bool tunes = std::ranges::any_of(
      rules.parameters(), [](const v1::Parameter& each) { return each.values_size() > 1; });
  for (const v1::Parameter& parameter : rules.parameters()) {
    if (parameter.values_size() != 1) continue;
    if (parameter.values(0).has_string_value() || layout.contains(parameter.name()) ||
        (tunes && !knobs.contains(parameter.name()))) {
      (*rules.mutable_fixed())[parameter.name()] = parameter.values(0);
    }
  }
}

// Empty unless the job has one workload, with values.
std::string OnlyWorkloadOf(const v1::Job& job) {
  Values only = job.workloads().empty() ? Values() : FromProto(job.workloads(0).values());
  for (const v1::Parameter& axis : job.specialize()) {
    if (axis.values_size() != 1) return "";
    only[axis.name()] = FromProto(axis.values(0));
  }
  return only.empty() || job.workloads_size() > 1 ? "" : Sha256Hex(ToJsonText(only));
}

}  // namespace

std::string NameOfJob(const v1::Job& job) {
  if (!job.name().empty()) return job.name();
  if (!job.has_command()) {
    const bool is_in_step = !job.steps().empty() && !job.steps(0).entry().empty();
    const std::string& entry = is_in_step ? job.steps(0).entry() : job.kernel().entry();
    return entry.substr(0, entry.find('<', 1));
  }
  if (job.command().run().arguments().empty()) return "";
  const std::string& program = job.command().run().arguments(0);
  return program.substr(program.rfind('/') + 1);
}

v1::JobRules RulesOf(const v1::Job& job) {
  v1::JobRules rules;
  rules.set_name(NameOfJob(job));
  rules.set_profile(job.profile().empty() ? job.objective().metric() : job.profile());
  if (rules.profile().empty()) rules.set_profile("time_ms");
  FormWriter(job).Write(rules);
  rules.set_only_workload(OnlyWorkloadOf(job));
  rules.set_shared(job.winner() == v1::WINNER_SHARED || job.winner() == v1::WINNER_AT_MOST);
  for (const v1::Parameter& parameter : job.parameters()) {
    v1::Parameter& added = *rules.add_parameters();
    added.set_name(parameter.name());
    for (const Value& value : DistinctValues(parameter)) *added.add_values() = ToProto(value);
  }
  AddFixed(job, rules);
  // A file's length is known only to the job's own bests, whose usage has it.
  const auto is_lasting = [&](const std::string& text) {
    return !WordsReadBy({text}, job).contains("len");
  };
  for (const std::string& constraint : job.constraints()) {
    if (is_lasting(constraint)) rules.add_constraints(constraint);
  }
  *rules.mutable_let() = job.let();
  // To a requirement, metrics are further `let` values.
  for (const v1::Definition& metric : job.metrics()) {
    if (!job.require().empty() && is_lasting(metric.expression())) *rules.add_let() = metric;
  }
  for (const std::string& requirement : job.require()) {
    if (is_lasting(requirement)) rules.add_require(requirement);
  }
  return rules;
}

std::vector<std::string> FlagsOf(const v1::Job& job) {
  struct Axis {
    bool is_small = true;
    bool is_positive = true;
  };
  std::map<std::string, Axis> axes;
  for (const v1::Workload& workload : job.workloads()) {
    for (const auto& [name, value] : workload.values()) {
      if (!value.has_int_value()) continue;
      Axis& axis = axes[name];
      axis.is_small = axis.is_small && value.int_value() < kLeastPlainSize;
      axis.is_positive = axis.is_positive && value.int_value() > 0;
    }
  }
  JobTexts texts = LayoutTexts(job);
  std::ranges::copy(LaunchTexts(job), std::back_inserter(texts));
  const JobWords sizes = WordsReadBy(texts, job);
  std::vector<std::string> flags;
  for (const auto& [name, axis] : axes) {
    if (axis.is_small && !sizes.contains(name) && (axes.size() > 1 || !axis.is_positive)) {
      flags.push_back(name);
    }
  }
  return flags;
}

}  // namespace tunefleet
