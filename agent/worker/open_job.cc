#include "agent/worker/open_job.h"

#include "agent/verify/failure.h"
#include "agent/worker/guarded_buffer.h"

namespace tunefleet::agent {
namespace {

NumberType::Kind NumberKindOf(ElementType type) {
  if (IsSignedInteger(type)) return NumberType::Kind::kSigned;
  if (IsInteger(type)) return NumberType::Kind::kUnsigned;
  if (IsComplex(type)) return NumberType::Kind::kComplex;
  if (type == ElementType::kFloat4E2M1) return NumberType::Kind::kE2M1;
  if (type == ElementType::kFloat8E4M3) return NumberType::Kind::kE4M3;
  if (type == ElementType::kFloat8E5M2) return NumberType::Kind::kE5M2;
  return type == ElementType::kBfloat16 ? NumberType::Kind::kBfloat : NumberType::Kind::kFloat;
}

Argument::Kind ArgumentKindOf(const ResolvedArgument& argument) {
  if (argument.memory == v1::MEMORY_LOCAL) return Argument::Kind::kLocal;
  if (argument.memory == v1::MEMORY_TEXTURE) return Argument::Kind::kTexture;
  if (argument.memory == v1::MEMORY_TENSOR_MAP) return Argument::Kind::kTensorMap;
  if (!argument.is_scalar()) return Argument::Kind::kBuffer;
  if (argument.form == ValueForm::kNumbers) return Argument::Kind::kNumbers;
  if (argument.form == ValueForm::kNullPointer) return Argument::Kind::kNullPointer;
  return argument.form == ValueForm::kStruct ? Argument::Kind::kStruct : Argument::Kind::kScalar;
}

}  // namespace

ResolvedConfig OpenJob::Resolve(const Values& config, const Values& workload, const Values& limits,
                                bool reference) const {
  try {
    return reference ? plan.ResolveReference(config, workload, limits)
                     : plan.Resolve(config, workload, limits);
  } catch (const Error& error) {
    throw Failure(v1::TRIAL_STATUS_LAUNCH_ERROR, error.what());
  }
}

Argument ToArgument(std::size_t position, const std::vector<ResolvedArgument>& arguments,
                    GuardedBuffers buffers) {
  const ResolvedArgument& resolved = arguments[position];
  Argument argument{.kind = ArgumentKindOf(resolved),
                    .name = resolved.name,
                    .type = {NumberKindOf(resolved.type), BytesOf(resolved.type)},
                    .shape = resolved.shape,
                    .alignment = resolved.alignment};
  for (const FieldPlace& field : resolved.fields) {
    argument.fields.push_back(ToArgument(field.position, arguments, buffers));
    argument.fields.back().field_offset = field.offset_bytes;
  }
  if (resolved.is_scalar()) {
    argument.value = std::get<ScalarContents>(resolved.contents);
    return argument;
  }
  argument.bytes = resolved.bytes();
  if (resolved.tensor_map) {
    argument.box = resolved.tensor_map->box;
    argument.stride_bytes = resolved.tensor_map->stride_bytes;
    argument.swizzle_bytes = resolved.tensor_map->swizzle_bytes;
  }
  const SharedMemory memory = resolved.same_as.value_or(SharedMemory{position, 0});
  argument.offset = memory.offset_bytes;
  if (!buffers.empty() && buffers[memory.position]) {
    argument.buffer = buffers[memory.position]->buffer();
    argument.offset += buffers[memory.position]->offset();
  }
  return argument;
}

Step ToStep(const ResolvedStep& step, const std::vector<ResolvedArgument>& arguments,
            GuardedBuffers buffers) {
  Step converted{.entry = step.entry,
                 .geometry = {.grid = step.launch.grid, .block = step.launch.block},
                 .shared_bytes = step.launch.shared_bytes,
                 .cluster = step.launch.cluster,
                 .cooperative = step.launch.cooperative};
  for (const std::size_t position : step.arguments) {
    converted.arguments.push_back(ToArgument(position, arguments, buffers));
  }
  return converted;
}

}  // namespace tunefleet::agent
