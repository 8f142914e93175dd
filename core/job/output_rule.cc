#include "core/job/output_rule.h"

#include "core/base/pattern.h"
#include "core/job/checks.h"
#include "core/job/tolerance.h"

namespace tunefleet {
namespace {

ResolvedOutput::Format OutputFormat(const std::string& file, const std::string& type) {
  if (type == "text") return ResolvedOutput::Format::kText;
  if (MatchesPattern("*.npy", file)) return ResolvedOutput::Format::kNpy;
  return type.empty() ? ResolvedOutput::Format::kText : ResolvedOutput::Format::kRaw;
}

}  // namespace

OutputRule::OutputRule(const v1::Job& job, int index, const Problem& problem)
    : given_(&job.command().outputs(index)),
      problem_(&problem),
      field_(job_checks::ItemField("command.outputs", index)) {
  job_checks::RequireTreePath(given_->file(), field_ + ".file");
  problem.RequireTemplate(given_->file(), field_ + ".file");
  problem.RequireTemplate(given_->type(), field_ + ".type");
  job_checks::RequireKnown(given_->compare(), field_ + ".compare");
  job_checks::RequireTolerance(given_->rtol(), field_ + ".rtol");
  job_checks::RequireTolerance(given_->atol(), field_ + ".atol");
  if (given_->compare() == v1::COMPARE_SUM &&
      OutputFormat(given_->file(), given_->type()) == ResolvedOutput::Format::kText) {
    throw BadInput("a text has no sum; give a file of raw elements its `type`",
                   field_ + ".compare");
  }
  const auto& expected = job.verify().expected();
  if (expected.contains(given_->file())) expected_ = expected.at(given_->file());
  compare_ =
      given_->compare() == v1::COMPARE_UNSPECIFIED ? v1::COMPARE_ELEMENTS : given_->compare();
}

ResolvedOutput OutputRule::Resolve(const Bindings& bindings) const {
  ResolvedOutput output{.file = bindings.Expand(given_->file()),
                        .compare = compare_,
                        .rtol = OwnRtol(*given_),
                        .atol = OwnAtol(*given_)};
  job_checks::RequireTreePath(output.file, field_ + ".file");
  output.format = OutputFormat(output.file, given_->type());
  const bool is_text = output.format == ResolvedOutput::Format::kText;
  if (!is_text && !given_->type().empty()) {
    output.type = ResolveType(given_->type(), bindings, field_ + ".type");
    if (IsPacked(*output.type)) {
      throw BadInput("a file of packed floats is compared by its bytes: write `type: uint8`",
                     field_ + ".type");
    }
  }
  if (expected_.empty() || !is_compared()) return output;

  const std::string path = bindings.Expand(expected_);
  const std::string field = "verify.expected." + given_->file();
  const std::optional<ElementType> own_type = problem_->data().TypeOf(path, field);
  if (is_text && own_type) {
    throw BadInput(job_checks::Quoted(path) + " is an array, but " +
                       job_checks::Quoted(output.file) + " is read as text; give that a `type`",
                   field);
  }
  if (!is_text && !output.type && !own_type) {
    throw BadInput(job_checks::Quoted(path) + " is a raw file, so its output needs a `type`",
                   field);
  }
  const ElementType type = output.type.value_or(own_type.value_or(ElementType::kUint8));
  output.expected = problem_->data().OpenExpected(path, type, field);
  output.expected->stored_type = output.expected->stored_type.value_or(type);
  return output;
}

}  // namespace tunefleet
