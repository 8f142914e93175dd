#include "core/job/argument_rule.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/identity/placeholders.h"
#include "core/job/by_value.h"
#include "core/job/checks.h"
#include "core/job/contents.h"
#include "core/job/limits.h"
#include "core/job/tolerance.h"
#include "core/language/language.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

constexpr std::uint64_t kMostAlignment = 4096;

// CUDA 12 aligns a CUtensorMap to this, and CUDA 13 to its size.
constexpr std::uint64_t kLeastMapAlignment = 64;

bool IsOutput(const v1::Argument& argument) {
  return argument.access() == v1::ACCESS_WRITE || argument.access() == v1::ACCESS_READ_WRITE;
}

bool HasFill(const v1::Argument& argument) {
  return argument.fill_case() != v1::Argument::FILL_NOT_SET;
}

bool CanHaveType(const v1::Argument& argument, std::string_view type) {
  return HasValue(argument) ? ValueTypeNamed(type).has_value() : ElementTypeNamed(type).has_value();
}

template <typename Enum>
Enum OrDefault(Enum value, Enum usual) {
  return value == Enum{} ? usual : value;
}

}  // namespace

ArgumentRule::ArgumentRule(const v1::Job& job, const FlatArgument& argument, const Problem& problem,
                           bool has_answer)
    : job_(&job),
      flat_(&argument),
      given_(argument.given),
      problem_(&problem),
      field_(argument.field),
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
  for (const std::string& key : {argument.short_name, argument.name}) {
    if (job.verify().expected().contains(key)) expected_ = key;
  }
  CheckSharing();
  CheckKind();
  CheckMemory(LanguageNamed(job.kernel().language()));
  CheckType();
  ParseExpressions();
  if (IsOutput(*given_) && has_answer)
    compare_ = OrDefault(given_->compare(), v1::COMPARE_ELEMENTS);
  CheckFiles();
}

void ArgumentRule::CheckKind() const {
  const auto refuse_if = [&](bool is_wrong, std::string_view cause, std::string_view key) {
    if (is_wrong) Refuse(cause, key);
  };
  const v1::Argument& given = *given_;
  const bool has_value = HasValue(given);
  const bool is_struct = IsStruct(given);
  const bool is_buffer = IsBuffer(given);
  const std::string noun = is_struct ? "a struct" : "a scalar";

  refuse_if(
      !has_value && !is_buffer && !is_struct,
      "give a buffer a `size` or a `file`, a scalar a `value`, a struct `fields`, or a tensor "
      "map `memory: tensor_map` and a `shape`",
      "");
  refuse_if(is_struct && (has_value || is_buffer || !given.type().empty()),
            "`fields` makes a struct, which has no `type`, `value`, `size` or `file` of its own",
            "fields");
  refuse_if(has_value && is_buffer,
            "`value` makes a scalar, which has no `size` or `file`; a buffer has a `fill`",
            "value");
  refuse_if(std::ranges::count(
                std::array{!given.value().empty(), !given.values().empty(), given.null_pointer()},
                true) > 1,
            "it has more than one of `value`, `values` and `null_pointer`", "value");
  refuse_if(!is_buffer && HasFill(given), noun + " has no `fill`", "fill");
  refuse_if(!is_buffer && access_ != v1::ACCESS_READ,
            is_struct ? "a struct cannot be written; give the buffers in it their `access`"
                      : "a scalar cannot be written; use a buffer of size 1",
            "access");
  refuse_if(!is_buffer && OrDefault(given.memory(), v1::MEMORY_GLOBAL) != v1::MEMORY_GLOBAL,
            noun + " has no `memory`", "memory");
  refuse_if(!given.file().empty() && HasFill(given), "it has both a `file` and a `fill`", "fill");
  refuse_if(flat_->parent && !given.symbol().empty(), "a field has no `symbol`", "symbol");
  refuse_if(flat_->parent && given.not_passed(), "a field is passed with its struct", "passed");
  refuse_if(!flat_->parent && !is_struct && !given.align().empty(),
            "only a struct or a field has an `align`", "align");

  const bool asks_comparison = OrDefault(given.compare(), v1::COMPARE_NONE) != v1::COMPARE_NONE ||
                               given.has_rtol() || given.has_atol();
  refuse_if(asks_comparison && !IsOutput(given),
            "only outputs are compared; add `access: write` or `access: read_write`", "");
}

void ArgumentRule::CheckMemory(const Language& language) const {
  const auto refuse_if = [&](bool is_wrong, std::string_view cause, std::string_view key) {
    if (is_wrong) Refuse(cause, key);
  };
  const v1::Argument& given = *given_;
  const bool is_read = access_ == v1::ACCESS_READ;
  const bool is_local = given.memory() == v1::MEMORY_LOCAL;
  const bool is_texture = given.memory() == v1::MEMORY_TEXTURE;
  const bool is_map = given.memory() == v1::MEMORY_TENSOR_MAP;
  const bool has_symbol = !given.symbol().empty();
  const FlatArgument* outermost = flat_;
  while (outermost->parent) outermost = &problem_->arguments()[*outermost->parent];

  refuse_if(has_symbol && !language.has_symbols, "`symbol` is for CUDA's constant memory",
            "symbol");
  refuse_if(has_symbol && (!is_read || is_local), "a `symbol` is read-only constant memory",
            "symbol");
  refuse_if((is_texture || is_map) && !outermost->given->symbol().empty(),
            "a `symbol` holds only numbers and pointers", has_symbol ? "symbol" : "memory");
  refuse_if(is_local && !language.has_local_arguments,
            "`memory: local` is OpenCL's; in CUDA use `launch: {shared_bytes: ...}`", "memory");
  refuse_if(is_local && (!given.file().empty() || HasFill(given) || IsOutput(given)),
            "local memory has a `size`, and cannot be filled or read back", "memory");
  refuse_if(is_texture && language.is_host(), "host code has no textures", "memory");
  refuse_if(is_texture && !is_read, "a texture is read-only", "access");
  refuse_if(is_map && !language.has_tensor_maps, "only CUDA has tensor maps", "memory");
  refuse_if(!is_texture && !is_map && !given.shape().empty(),
            "only a texture or a tensor map has a `shape`", "shape");
  refuse_if(
      !is_map && (!given.box().empty() || !given.strides().empty() || !given.swizzle().empty()),
      "`box`, `strides` and `swizzle` need `memory: tensor_map`", "");
}

bool ArgumentRule::is_output() const { return IsOutput(*given_); }

bool ArgumentRule::can_share() const {
  return !HasValue(*given_) && !IsStruct(*given_) && given_->symbol().empty() &&
         given_->memory() != v1::MEMORY_LOCAL && given_->memory() != v1::MEMORY_TEXTURE;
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
    if (IsStruct(*given_) || given_->null_pointer()) return;
    Refuse("it needs a `type`, such as float32 or int32", "");
  }
  if (!problem_->IsValue(type) && PlaceholderNames(type).empty() && !CanHaveType(*given_, type)) {
    std::vector<std::string> known = ElementTypeNames();
    known.insert(known.end(), problem_->value_names().begin(), problem_->value_names().end());
    RefuseUnknownType(type, known, field_ + ".type");
  }
  for (const Parameter& parameter : problem_->parameters()) {
    if (parameter.name != type) continue;
    for (const Value& value : parameter.values) {
      const std::string name = ToCodeText(value);
      if (!CanHaveType(*given_, name))
        RefuseUnknownType(name, ElementTypeNames(), field_ + ".type");
    }
  }
}

// What follows from the workload alone is checked for every workload, so that a search does not
// fail hours into a job.
void ArgumentRule::CheckFiles() const {
  const auto expected = job_->verify().expected().find(expected_);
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
      if (HasValue(*given_) && CanHaveType(*given_, ExpandTypeName(given_->type(), bindings)))
        continue;
      const ElementType type = given_->file().empty()
                                   ? ResolveType(given_->type(), bindings, field_ + ".type")
                                   : problem_->data().Open(*given_, bindings, field_).type;
      if (!has_expected) continue;
      (void)problem_->data().OpenExpected(bindings.Expand(expected->second), type,
                                          "verify.expected." + expected_);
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
  align_ = parse(given_->align(), "align");
  if (auto value = parse(given_->value(), "value")) values_.push_back(*std::move(value));
  job_checks::RequireAtMost(given_->values().size(), kMaxValueBytes, "numbers", field_ + ".value");
  for (const std::string& text : given_->values()) {
    values_.push_back(problem_->Parse(text, field_ + ".value", "value"));
  }
  if (given_->memory() == v1::MEMORY_TENSOR_MAP) tensor_map_.emplace(*flat_, *problem_);
  low_ = parse(given_->fill_random().low(), "fill");
  high_ = parse(given_->fill_random().high(), "fill");
  job_checks::RequireAtMost(given_->shape().size(), tensor_map_ ? kMaxTensorMapRank : 3,
                            "dimensions", field_ + ".shape");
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

ResolvedArgument ArgumentRule::Resolve(const Bindings& bindings, const Language& language) const {
  ResolvedArgument resolved;
  resolved.name = flat_->name;
  resolved.access = access_;
  resolved.symbol = given_->symbol();
  if (IsStruct(*given_)) {
    resolved.alignment = 1;
  } else if (given_->null_pointer()) {
    ResolveNullPointer(resolved);
  } else if (!values_.empty()) {
    ResolveValue(given_->type(), values_, bindings, language, field_, resolved);
  } else {
    ResolveBuffer(bindings, resolved);
    ResolveVerification(bindings, resolved);
  }
  ResolvePassing(bindings, language, resolved);
  return resolved;
}

// A reference in a language that lacks textures or tensor maps gets the plain buffer.
void ArgumentRule::ResolvePassing(const Bindings& bindings, const Language& language,
                                  ResolvedArgument& resolved) const {
  resolved.memory = OrDefault(given_->memory(), v1::MEMORY_GLOBAL);
  if (tensor_map_ ? !language.has_tensor_maps
                  : resolved.memory == v1::MEMORY_TEXTURE && language.is_host()) {
    resolved.memory = v1::MEMORY_GLOBAL;
    resolved.tensor_map.reset();
    return;
  }
  if (tensor_map_) resolved.alignment = kTensorMapBytes;
  if (!align_) return;
  const std::uint64_t align = bindings.CountOf(*align_, 1);
  if (!std::has_single_bit(align) || align > kMostAlignment) {
    Refuse(
        fmt::format("its alignment must be a power of two up to {}, not {}", kMostAlignment, align),
        "align");
  }
  resolved.alignment = std::max(align, tensor_map_ ? kLeastMapAlignment : resolved.alignment);
}

ResolvedArgument ArgumentRule::ResolveView(const Bindings& bindings, const Language& language,
                                           const ResolvedArgument& named,
                                           std::size_t position) const {
  ResolvedArgument view;
  view.name = flat_->name;
  view.access = access_;
  view.type =
      given_->type().empty() ? named.type : ResolveType(given_->type(), bindings, field_ + ".type");
  const std::uint64_t offset = offset_ ? bindings.CountOf(*offset_, 0) : 0;
  if (offset > named.count) {
    Refuse(fmt::format("its offset is {}, but {} has only {} elements", offset,
                       job_checks::Quoted(named.name), named.count),
           "offset");
  }
  if (IsPacked(named.type) && offset % 2 != 0) Refuse("it starts inside a byte", "offset");
  const std::uint64_t skipped_bytes = BytesFor(named.type, offset);
  view.same_as = named.same_as.value_or(SharedMemory{.position = position});
  view.same_as->offset_bytes += skipped_bytes;
  if (view.same_as->offset_bytes % BytesOf(PartTypeOf(view.type)) != 0) {
    Refuse(fmt::format("it starts at byte {} of the memory, where no {} is aligned",
                       view.same_as->offset_bytes, NameOf(view.type)),
           "offset");
  }
  const std::uint64_t rest = view.type == named.type
                                 ? named.count - offset
                                 : CountIn(view.type, named.bytes() - skipped_bytes);
  view.count = size_ ? bindings.CountOf(*size_, 0) : rest;
  ResolveShape(bindings, view);
  RequireWithinLimit(view);
  ResolveVerification(bindings, view);
  ResolvePassing(bindings, language, view);
  return view;
}

void ArgumentRule::RequireWithinLimit(const ResolvedArgument& resolved) const {
  if (resolved.count <= CountIn(resolved.type, kMaxBufferBytes)) return;
  Refuse(fmt::format("{} elements are more than the limit of {} GiB for a buffer", resolved.count,
                     kMaxBufferBytes >> 30),
         "size");
}

void ArgumentRule::ResolveBuffer(const Bindings& bindings, ResolvedArgument& resolved) const {
  const bool is_local = given_->memory() == v1::MEMORY_LOCAL;
  const bool is_input =
      resolved.access == v1::ACCESS_READ || resolved.access == v1::ACCESS_READ_WRITE;
  if (size_) resolved.count = bindings.CountOf(*size_, is_local ? 1 : 0);
  if (given_->file().empty())
    resolved.type = ResolveType(given_->type(), bindings, field_ + ".type");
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
    resolved.shape = std::move(file.shape);
  } else if (fill_) {
    resolved.contents = ResolveComputed(*fill_, bindings);
  } else if (HasFill(*given_) || (is_input && !is_local)) {
    resolved.contents = ResolveRandom(*flat_, resolved.type, low_, high_, bindings);
  }
  ResolveShape(bindings, resolved);
  RequireWithinLimit(resolved);
}

// `resolved` has the shape of its file, if any.
void ArgumentRule::ResolveShape(const Bindings& bindings, ResolvedArgument& resolved) const {
  std::vector<std::uint64_t>& shape = resolved.shape;
  const bool has_shape = tensor_map_ || given_->memory() == v1::MEMORY_TEXTURE;
  if (!has_shape || !shape_.empty()) shape.clear();
  if (!has_shape) return;
  for (const Formula& extent : shape_) shape.push_back(bindings.CountOf(extent, 1));
  if (shape.empty()) shape.push_back(resolved.count);
  if (tensor_map_) {
    const bool has_size = size_ || !given_->file().empty() || !given_->same_as().empty();
    return tensor_map_->Resolve(bindings, has_size, resolved);
  }
  if (IsTinyFloat(resolved.type)) Refuse("a texture has no floats of 8 bits or fewer", "type");
  std::uint64_t texels = 1;
  for (const std::uint64_t extent : shape) texels = SaturatingProduct(texels, extent);
  if (texels != resolved.count || shape.size() > 3) {
    Refuse(fmt::format("its shape must have at most 3 extents, whose product is its size of {}",
                       resolved.count),
           "shape");
  }
}

void ArgumentRule::ResolveVerification(const Bindings& bindings, ResolvedArgument& resolved) const {
  // A buffer that is an output only through its views may still be the one with the file.
  if (!is_compared() && (IsOutput(*given_) || given_->compare() == v1::COMPARE_NONE)) return;
  if (!is_compared() && expected_.empty()) return;
  resolved.compare = compare_;
  resolved.tolerance =
      ResolveTolerance(resolved.type, OwnRtol(*given_), OwnAtol(*given_), job_->verify());
  if (expected_.empty()) return;
  const std::string field = "verify.expected." + expected_;
  resolved.expected = problem_->data().OpenExpected(
      bindings.Expand(job_->verify().expected().at(expected_)), resolved.type, field);
  if (compare_ != v1::COMPARE_SUM && resolved.expected->count != resolved.count) {
    throw BadInput(fmt::format("{} holds {} elements, but the size of \"{}\" is {}",
                               job_checks::Quoted(resolved.expected->path),
                               resolved.expected->count, resolved.name, resolved.count),
                   field);
  }
}

}  // namespace tunefleet
