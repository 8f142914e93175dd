#include "core/job/argument_rule.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/identity/placeholders.h"
#include "core/job/checks.h"
#include "core/job/contents.h"
#include "core/job/limits.h"
#include "core/job/tolerance.h"
#include "core/language/language.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

bool IsOutput(const v1::Argument& argument) {
  return argument.access() == v1::ACCESS_WRITE || argument.access() == v1::ACCESS_READ_WRITE;
}

bool HasFill(const v1::Argument& argument) {
  return argument.fill_case() != v1::Argument::FILL_NOT_SET;
}

template <typename Enum>
Enum OrDefault(Enum value, Enum usual) {
  return value == Enum{} ? usual : value;
}

}  // namespace

ArgumentRule::ArgumentRule(const v1::Job& job, int index, const Problem& problem, bool has_answer)
    : job_(&job),
      given_(&job.arguments(index)),
      problem_(&problem),
      field_(job_checks::ItemField("arguments", index)),
      access_(OrDefault(given_->access(), v1::ACCESS_READ)) {
  // A keyword will do, as "in" often must: it only cannot stand in len().
  const std::string& name = given_->name();
  const bool is_keyword = !IsExpressionName(name) && IsExpressionName(name + "_") && !name.empty();
  if (!is_keyword) job_checks::RequireName(name, field_ + ".name");
  job_checks::RequireKnown(given_->access(), field_ + ".access");
  job_checks::RequireKnown(given_->memory(), field_ + ".memory");
  job_checks::RequireKnown(given_->compare(), field_ + ".compare");
  job_checks::RequireTolerance(given_->rtol(), field_ + ".rtol");
  job_checks::RequireTolerance(given_->atol(), field_ + ".atol");
  job_checks::RequireLine(given_->symbol(), field_ + ".symbol");
  problem.RequireTemplate(given_->type(), field_ + ".type");
  problem.RequireTemplate(given_->file(), field_ + ".file");
  CheckSharing();
  CheckKind(job.kernel().language());
  CheckType();
  ParseExpressions();
  if (IsOutput(*given_) && has_answer)
    compare_ = OrDefault(given_->compare(), v1::COMPARE_ELEMENTS);
  CheckFiles();
}

void ArgumentRule::Refuse(std::string_view cause, std::string_view key) const {
  throw BadInput(fmt::format("argument \"{}\": {}", given_->name(), cause),
                 key.empty() ? field_ : fmt::format("{}.{}", field_, key));
}

void ArgumentRule::CheckKind(const std::string& language) const {
  const auto refuse_if = [&](bool is_wrong, std::string_view cause, std::string_view key) {
    if (is_wrong) Refuse(cause, key);
  };
  const v1::Argument& given = *given_;
  const bool is_scalar = !given.value().empty();
  const bool has_file = !given.file().empty();
  const bool is_buffer = has_file || !given.size().empty() || !given.same_as().empty();
  const bool is_read = OrDefault(given.access(), v1::ACCESS_READ) == v1::ACCESS_READ;
  const bool is_local = given.memory() == v1::MEMORY_LOCAL;
  const bool is_texture = given.memory() == v1::MEMORY_TEXTURE;
  const bool has_symbol = !given.symbol().empty();

  refuse_if(!is_scalar && !is_buffer, "give a buffer a `size` or a `file`, or a scalar a `value`",
            "");
  refuse_if(is_scalar && is_buffer,
            "`value` makes a scalar, which has no `size` or `file`; a buffer has a `fill`",
            "value");
  refuse_if(is_scalar && HasFill(given), "a scalar has no `fill`", "fill");
  refuse_if(is_scalar && !is_read, "a scalar cannot be written; use a buffer of size 1", "access");
  refuse_if(is_scalar && (is_local || is_texture), "a scalar has no `memory`", "memory");
  refuse_if(has_file && HasFill(given), "it has both a `file` and a `fill`", "fill");

  refuse_if(has_symbol && !LanguageNamed(language).has_symbols,
            "`symbol` is for CUDA's constant memory", "symbol");
  refuse_if(has_symbol && (!is_read || is_local || is_texture),
            "a `symbol` is read-only constant memory", "symbol");
  refuse_if(is_local && !LanguageNamed(language).has_local_arguments,
            "`memory: local` is OpenCL's; in CUDA use `launch: {shared_bytes: ...}`", "memory");
  refuse_if(is_local && (has_file || HasFill(given) || IsOutput(given)),
            "local memory has a `size`, and cannot be filled or read back", "memory");
  refuse_if(is_texture && IsHostLanguage(language), "host code has no textures", "memory");
  refuse_if(is_texture && !is_read, "a texture is read-only", "access");
  refuse_if(!is_texture && !given.shape().empty(), "only a texture has a `shape`", "shape");

  const bool asks_comparison = OrDefault(given.compare(), v1::COMPARE_NONE) != v1::COMPARE_NONE ||
                               given.has_rtol() || given.has_atol();
  refuse_if(asks_comparison && !IsOutput(given),
            "only outputs are compared; add `access: write` or `access: read_write`", "");
}

bool ArgumentRule::can_share() const {
  return given_->value().empty() && given_->symbol().empty() &&
         OrDefault(given_->memory(), v1::MEMORY_GLOBAL) == v1::MEMORY_GLOBAL;
}

void ArgumentRule::CheckSharing() const {
  if (given_->same_as().empty()) {
    if (!given_->offset().empty()) Refuse("an `offset` needs a `same_as`", "offset");
    return;
  }
  if (!can_share())
    Refuse("only a buffer in global memory can be the `same_as` another", "same_as");
  if (!given_->file().empty() || HasFill(*given_)) {
    Refuse(fmt::format("it holds what {} holds, so give the `file` or `fill` there",
                       job_checks::Quoted(given_->same_as())),
           "same_as");
  }
}

void ArgumentRule::CheckType() const {
  const std::string& type = given_->type();
  if (type.empty()) {
    if (!given_->file().empty() || !given_->same_as().empty()) return;
    Refuse("it needs a `type`, such as float32 or int32", "");
  }
  if (!problem_->IsValue(type) && PlaceholderNames(type).empty() && !ElementTypeNamed(type)) {
    std::vector<std::string> known = ElementTypeNames();
    known.insert(known.end(), problem_->value_names().begin(), problem_->value_names().end());
    RefuseUnknownType(type, known, field_ + ".type");
  }
  for (const Parameter& parameter : problem_->parameters()) {
    if (parameter.name != type) continue;
    for (const Value& value : parameter.values) {
      (void)ResolveType(type, Bindings(problem_->let(), {{type, value}}, {}, {}), field_ + ".type");
    }
  }
}

// What follows from the workload alone is checked for every workload, so that a search does not
// fail hours into a job.
void ArgumentRule::CheckFiles() const {
  const auto expected = job_->verify().expected().find(given_->name());
  const bool has_expected = expected != job_->verify().expected().end();
  const bool type_is_value = problem_->IsValue(given_->type());
  if (given_->file().empty() && !type_is_value && (!has_expected || given_->type().empty())) return;

  std::vector<std::string> names =
      PlaceholderNames(given_->file() + given_->type() + (has_expected ? expected->second : ""));
  if (type_is_value) names.push_back(given_->type());
  for (const WorkloadGroup& group : problem_->groups()) {
    for (const Values& workload : group.workloads) {
      if (!std::ranges::all_of(names, [&](const auto& name) { return workload.contains(name); })) {
        return;
      }
      const Bindings bindings(problem_->let(), {}, workload, {});
      const ElementType type = given_->file().empty()
                                   ? ResolveType(given_->type(), bindings, field_ + ".type")
                                   : problem_->data().Open(*given_, bindings, field_).type;
      if (!has_expected) continue;
      (void)problem_->data().OpenExpected(bindings.Expand(expected->second), type,
                                          "verify.expected." + given_->name());
    }
  }
}

void ArgumentRule::ParseExpressions() {
  const auto parse = [&](const std::string& text, const std::string& key) {
    return text.empty() ? std::nullopt
                        : std::optional(problem_->Parse(text, field_ + '.' + key, key));
  };
  size_ = parse(given_->size(), "size");
  offset_ = parse(given_->offset(), "offset");
  value_ = parse(given_->value(), "value");
  low_ = parse(given_->fill_random().low(), "fill");
  high_ = parse(given_->fill_random().high(), "fill");
  job_checks::RequireAtMost(given_->shape().size(), 3, "dimensions", field_ + ".shape");
  for (const std::string& extent : given_->shape()) {
    shape_.push_back(problem_->Parse(extent, field_ + ".shape", "shape"));
  }
  if (given_->has_fill_expression()) {
    fill_.emplace(given_->fill_expression(), field_ + ".fill", "fill");
    std::vector<std::string> names = problem_->names();
    names.emplace_back("i");
    fill_->RequireNames(names);
  }
}

ResolvedArgument ArgumentRule::Resolve(const Bindings& bindings) const {
  ResolvedArgument resolved;
  resolved.name = given_->name();
  resolved.access = access_;
  resolved.memory = OrDefault(given_->memory(), v1::MEMORY_GLOBAL);
  resolved.symbol = given_->symbol();
  if (given_->file().empty()) {
    resolved.type = ResolveType(given_->type(), bindings, field_ + ".type");
  }
  if (value_) {
    resolved.contents = ResolveScalar(resolved.type, *value_, bindings);
  } else {
    ResolveBuffer(bindings, resolved);
    ResolveVerification(bindings, resolved);
  }
  resolved.contents_key = ContentsKey(resolved);
  return resolved;
}

ResolvedArgument ArgumentRule::ResolveView(const Bindings& bindings, const ResolvedArgument& named,
                                           std::size_t position) const {
  ResolvedArgument view;
  view.name = given_->name();
  view.access = access_;
  view.type =
      given_->type().empty() ? named.type : ResolveType(given_->type(), bindings, field_ + ".type");
  const std::uint64_t offset = offset_ ? bindings.CountOf(*offset_, 0) : 0;
  if (offset > named.count) {
    Refuse(fmt::format("its offset is {}, but {} has only {} elements", offset,
                       job_checks::Quoted(named.name), named.count),
           "offset");
  }
  const std::uint64_t skipped_bytes = offset * BytesOf(named.type);
  view.same_as = named.same_as.value_or(SharedMemory{.position = position});
  view.same_as->offset_bytes += skipped_bytes;
  if (view.same_as->offset_bytes % BytesOf(PartTypeOf(view.type)) != 0) {
    Refuse(fmt::format("it starts at byte {} of the memory, where no {} is aligned",
                       view.same_as->offset_bytes, NameOf(view.type)),
           "offset");
  }
  view.count =
      size_ ? bindings.CountOf(*size_, 0) : (named.bytes() - skipped_bytes) / BytesOf(view.type);
  RequireWithinLimit(view);
  ResolveVerification(bindings, view);
  view.contents_key = ContentsKey(view);
  return view;
}

void ArgumentRule::RequireWithinLimit(const ResolvedArgument& resolved) const {
  if (resolved.count <= kMaxBufferBytes / BytesOf(resolved.type)) return;
  Refuse(fmt::format("{} elements are more than the limit of {} GiB for a buffer", resolved.count,
                     kMaxBufferBytes >> 30),
         "size");
}

void ArgumentRule::ResolveBuffer(const Bindings& bindings, ResolvedArgument& resolved) const {
  const bool is_local = resolved.memory == v1::MEMORY_LOCAL;
  const bool is_input =
      resolved.access == v1::ACCESS_READ || resolved.access == v1::ACCESS_READ_WRITE;
  if (size_) resolved.count = bindings.CountOf(*size_, is_local ? 1 : 0);
  std::vector<std::uint64_t> shape;
  if (!given_->file().empty()) {
    DataFiles::Opened file = problem_->data().Open(*given_, bindings, field_);
    if (size_ && resolved.count != file.contents.count) {
      Refuse(fmt::format("its size is {}, but {} holds {} elements", resolved.count,
                         job_checks::Quoted(file.contents.path), file.contents.count),
             "size");
    }
    resolved.type = file.type;
    resolved.count = file.contents.count;
    resolved.contents = std::move(file.contents);
    shape = std::move(file.shape);
  } else if (fill_) {
    resolved.contents = ResolveComputed(*fill_, bindings);
  } else if (HasFill(*given_) || (is_input && !is_local)) {
    resolved.contents =
        ResolveRandom(*given_, resolved.type, low_, high_, bindings, field_ + ".fill");
  }
  RequireWithinLimit(resolved);
  if (resolved.memory != v1::MEMORY_TEXTURE) return;

  if (!shape_.empty()) shape.clear();
  for (const Formula& extent : shape_) shape.push_back(bindings.CountOf(extent, 1));
  if (shape.empty()) shape.push_back(resolved.count);
  std::uint64_t texels = 1;
  for (const std::uint64_t extent : shape) texels = SaturatingProduct(texels, extent);
  if (texels != resolved.count || shape.size() > 3) {
    Refuse(fmt::format("its shape must have at most 3 extents, whose product is its size of {}",
                       resolved.count),
           "shape");
  }
  resolved.shape = std::move(shape);
}

void ArgumentRule::ResolveVerification(const Bindings& bindings, ResolvedArgument& resolved) const {
  if (!is_compared()) return;
  resolved.compare = compare_;
  resolved.tolerance =
      ResolveTolerance(resolved.type, OwnRtol(*given_), OwnAtol(*given_), job_->verify());
  const auto path = job_->verify().expected().find(resolved.name);
  if (path == job_->verify().expected().end()) return;
  const std::string field = "verify.expected." + resolved.name;
  resolved.expected =
      problem_->data().OpenExpected(bindings.Expand(path->second), resolved.type, field);
  if (compare_ != v1::COMPARE_SUM && resolved.expected->count != resolved.count) {
    throw BadInput(fmt::format("{} holds {} elements, but the size of \"{}\" is {}",
                               job_checks::Quoted(resolved.expected->path),
                               resolved.expected->count, resolved.name, resolved.count),
                   field);
  }
}

}  // namespace tunefleet
