#include "core/job/tensor_map_rule.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

// From cuda.h. A buffer's own limit keeps the strides within theirs.
constexpr std::uint64_t kMostMapExtent = std::uint64_t{1} << 32;
constexpr std::uint64_t kMostBoxExtent = 256;
constexpr std::uint64_t kMapAlignment = 16;

bool FillsAlignedBytes(ElementType type, std::uint64_t count) {
  return count % CountIn(type, kMapAlignment) == 0;
}

}  // namespace

TensorMapRule::TensorMapRule(const FlatArgument& argument, const Problem& problem)
    : argument_(&argument) {
  const v1::Argument& given = *argument.given;
  const auto parse = [&](const auto& texts, const std::string& key, std::vector<Formula>& into) {
    const std::string field = argument.field + '.' + key;
    job_checks::RequireAtMost(texts.size(), kMaxTensorMapRank, "dimensions", field);
    for (const std::string& text : texts) into.push_back(problem.Parse(text, field, key));
  };
  parse(given.box(), "box", box_);
  parse(given.strides(), "strides", strides_);
  if (!given.swizzle().empty()) {
    swizzle_ = problem.Parse(given.swizzle(), argument.field + ".swizzle", "swizzle");
  }
  if (box_.empty()) {
    argument.Refuse("a tensor map needs a `box`: the extents of the tile that one copy moves", "");
  }
}

// In elements, for every dimension.
std::vector<std::uint64_t> TensorMapRule::StridesOf(const ResolvedArgument& buffer,
                                                    const Bindings& bindings) const {
  const std::size_t rank = buffer.shape.size();
  std::vector<std::uint64_t> strides;
  if (strides_.size() < rank) strides.push_back(1);
  for (const Formula& stride : strides_) strides.push_back(bindings.CountOf(stride, 0));
  while (strides_.empty() && strides.size() < rank) {
    strides.push_back(SaturatingProduct(strides.back(), buffer.shape[strides.size() - 1]));
  }
  if (strides.size() != rank || strides.front() != 1) {
    argument_->Refuse(fmt::format("it needs a stride, in elements, for each of its {} dimensions "
                                  "but the first, whose stride is 1",
                                  rank),
                      "strides");
  }
  return strides;
}

void TensorMapRule::ResolveBox(const ResolvedArgument& buffer, const Bindings& bindings,
                               TensorMap& map) const {
  for (const Formula& extent : box_) map.box.push_back(bindings.CountOf(extent, 1));
  if (map.box.size() != buffer.shape.size()) {
    argument_->Refuse(fmt::format("its box has {} dimensions, but its shape has {}", map.box.size(),
                                  buffer.shape.size()),
                      "box");
  }
  if (const std::uint64_t most = std::ranges::max(map.box); most > kMostBoxExtent) {
    argument_->Refuse(
        fmt::format("its box has an extent of {}, and the limit is {}", most, kMostBoxExtent),
        "box");
  }
  const std::uint64_t row_bytes = BytesFor(buffer.type, map.box.front());
  if (!FillsAlignedBytes(buffer.type, map.box.front())) {
    argument_->Refuse(fmt::format("a row of its box has {} bytes, which is no multiple of {}",
                                  row_bytes, kMapAlignment),
                      "box");
  }
  const std::uint64_t swizzle = map.swizzle_bytes = swizzle_ ? bindings.CountOf(*swizzle_, 0) : 0;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128) {
    argument_->Refuse(fmt::format("a swizzle spans 32, 64 or 128 bytes, not {}", swizzle),
                      "swizzle");
  }
  if (swizzle != 0 && row_bytes > swizzle) {
    argument_->Refuse(fmt::format("a row of its box has {} bytes, more than the {} of its swizzle",
                                  row_bytes, swizzle),
                      "swizzle");
  }
}

void TensorMapRule::Resolve(const Bindings& bindings, bool has_size,
                            ResolvedArgument& buffer) const {
  const std::vector<std::uint64_t>& shape = buffer.shape;
  if (buffer.type == ElementType::kComplex128) {
    argument_->Refuse("a tensor map has no elements of 16 bytes", "type");
  }
  if (shape.size() > kMaxTensorMapRank || std::ranges::min(shape) == 0 ||
      std::ranges::max(shape) > kMostMapExtent || (IsPacked(buffer.type) && shape[0] % 2 != 0)) {
    argument_->Refuse(fmt::format("a tensor map has up to {} extents, each from 1 to 2^32, and "
                                  "rows of whole bytes",
                                  kMaxTensorMapRank),
                      "shape");
  }
  if (buffer.same_as && buffer.same_as->offset_bytes % kMapAlignment != 0) {
    argument_->Refuse(fmt::format("it starts at byte {} of the memory, which is no multiple of {}",
                                  buffer.same_as->offset_bytes, kMapAlignment),
                      "offset");
  }
  TensorMap map;
  const std::vector<std::uint64_t> strides = StridesOf(buffer, bindings);
  std::uint64_t reach = shape.front();
  for (std::size_t i = 1; i < shape.size(); ++i) {
    if (!FillsAlignedBytes(buffer.type, strides[i]) ||
        strides[i] >= CountIn(buffer.type, kMaxBufferBytes)) {
      argument_->Refuse(
          fmt::format("its stride of {} elements must be a multiple of {} bytes, and below 2^40",
                      strides[i], kMapAlignment),
          strides_.empty() ? "shape" : "strides");
    }
    map.stride_bytes.push_back(BytesFor(buffer.type, strides[i]));
    reach = SaturatingSum(reach, SaturatingProduct(shape[i] - 1, strides[i]));
  }
  if (!has_size) buffer.count = reach;
  if (reach > buffer.count) {
    argument_->Refuse(fmt::format("its shape and strides reach over {} elements, but it has {}",
                                  reach, buffer.count),
                      "shape");
  }
  ResolveBox(buffer, bindings, map);
  buffer.tensor_map = std::move(map);
}

}  // namespace tunefleet
