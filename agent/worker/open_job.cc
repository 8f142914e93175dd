#include "agent/worker/open_job.h"

#include "agent/verify/failure.h"

namespace tunefleet::agent {
namespace {

NumberType::Kind NumberKindOf(ElementType type) {
  if (IsSignedInteger(type)) return NumberType::Kind::kSigned;
  if (IsInteger(type)) return NumberType::Kind::kUnsigned;
  if (IsComplex(type)) return NumberType::Kind::kComplex;
  return type == ElementType::kBfloat16 ? NumberType::Kind::kBfloat : NumberType::Kind::kFloat;
}

Argument ToArgument(const ResolvedArgument& resolved) {
  Argument argument{.name = resolved.name,
                    .type = {NumberKindOf(resolved.type), BytesOf(resolved.type)}};
  if (resolved.is_scalar()) {
    argument.value = std::get<ScalarContents>(resolved.contents);
    return argument;
  }
  argument.bytes = resolved.bytes();
  argument.kind = Argument::Kind::kBuffer;
  if (resolved.memory == v1::MEMORY_LOCAL) argument.kind = Argument::Kind::kLocal;
  if (resolved.memory == v1::MEMORY_TEXTURE) {
    argument.kind = Argument::Kind::kTexture;
    argument.shape = resolved.shape;
  }
  return argument;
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

Step ToStep(const ResolvedStep& step, const std::vector<ResolvedArgument>& arguments) {
  Step converted{.entry = step.entry,
                 .geometry = {.grid = step.launch.grid, .block = step.launch.block},
                 .shared_bytes = step.launch.shared_bytes};
  for (const std::size_t position : step.arguments) {
    converted.arguments.push_back(ToArgument(arguments[position]));
  }
  return converted;
}

}  // namespace tunefleet::agent
