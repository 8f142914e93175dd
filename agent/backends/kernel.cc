#include "agent/backends/kernel.h"

#include <fmt/core.h>

#include <algorithm>

namespace tunefleet::agent {
namespace {

using Takes = KernelParameter::Kind;

// Pointers, and CUDA's texture objects.
constexpr std::size_t kHandleBytes = 8;

bool IsInteger(NumberType type) {
  return type.kind == NumberType::Kind::kSigned || type.kind == NumberType::Kind::kUnsigned;
}

bool ScalarFits(NumberType type, const KernelParameter& parameter) {
  if (parameter.bytes != 0 && parameter.bytes != type.bytes) return false;
  switch (parameter.kind) {
    case Takes::kUnknown:
    case Takes::kReference:
      return true;
    case Takes::kInteger:
      // Code without a 16-bit float type takes the bits as an integer.
      return IsInteger(type) || type.bytes == 2;
    case Takes::kIntegerOrPointer:
      return IsInteger(type);
    case Takes::kFloat:
      return !IsInteger(type);
    default:
      return false;
  }
}

// Kernels do reinterpret buffers, but not as floats of another size. Small elements may be packed.
bool ElementsFit(NumberType type, const KernelParameter& parameter) {
  if (parameter.float_bytes == 0 || type.bytes < sizeof(float)) return true;
  const std::size_t parts = type.kind == NumberType::Kind::kComplex ? 2 : 1;
  return !IsInteger(type) && type.bytes == parts * parameter.float_bytes;
}

std::size_t DimensionsOf(const Argument& texture) {
  return std::max<std::size_t>(texture.shape.size(), 1);
}

bool Fits(const Argument& argument, const KernelParameter& parameter) {
  const bool may_be_handle =
      (parameter.kind == Takes::kUnknown || parameter.kind == Takes::kIntegerOrPointer) &&
      (parameter.bytes == 0 || parameter.bytes == kHandleBytes);
  switch (argument.kind) {
    case Argument::Kind::kScalar:
      return ScalarFits(argument.type, parameter);
    case Argument::Kind::kBuffer:
      if (!ElementsFit(argument.type, parameter)) return false;
      return may_be_handle || parameter.kind == Takes::kPointer ||
             parameter.kind == Takes::kReference;
    case Argument::Kind::kTexture:
      if (parameter.kind == Takes::kTexture) {
        const std::size_t dimensions = DimensionsOf(argument);
        return parameter.type_name ==
               fmt::format("image{}d{}_t", dimensions, dimensions == 1 ? "_buffer" : "");
      }
      return may_be_handle ||
             (parameter.kind == Takes::kInteger && parameter.bytes == kHandleBytes);
    case Argument::Kind::kLocal:
      return parameter.kind == Takes::kLocal;
  }
  return false;
}

std::string DescribeArgument(const Argument& argument) {
  if (argument.kind == Argument::Kind::kBuffer) {
    const bool is_complex = argument.type.kind == NumberType::Kind::kComplex;
    return fmt::format("a buffer of {}-bit {}", argument.type.bytes * 8,
                       IsInteger(argument.type) ? "integers"
                       : is_complex             ? "complex numbers"
                                                : "floats");
  }
  if (argument.kind == Argument::Kind::kTexture)
    return fmt::format("a {}D texture", DimensionsOf(argument));
  if (argument.kind == Argument::Kind::kLocal) return "local memory";
  return fmt::format("{} of {} bits", IsInteger(argument.type) ? "an integer" : "a float",
                     argument.type.bytes * 8);
}

std::string DescribeParameter(const KernelParameter& parameter) {
  std::string text = "a value";
  if (parameter.kind == Takes::kPointer) text = "a pointer";
  if (parameter.kind == Takes::kInteger) text = "an integer";
  if (parameter.kind == Takes::kIntegerOrPointer) text = "a pointer or an integer";
  if (parameter.kind == Takes::kFloat) text = "a float";
  if (parameter.kind == Takes::kLocal) text = "local memory";
  if (parameter.kind == Takes::kTexture) text = "a texture";
  if (parameter.float_bytes != 0)
    text += fmt::format(" to {}-bit floats", parameter.float_bytes * 8);
  if (parameter.bytes != 0) text += fmt::format(" of {} bits", parameter.bytes * 8);
  if (!parameter.type_name.empty()) text += fmt::format(" ({})", parameter.type_name);
  return text;
}

}  // namespace

std::optional<std::string> FindSignatureMismatch(const KernelInfo& kernel,
                                                 const std::vector<Argument>& arguments) {
  if (!kernel.parameters) return std::nullopt;
  const std::vector<KernelParameter>& parameters = *kernel.parameters;
  if (parameters.size() != arguments.size()) {
    return fmt::format("\"{}\" takes {} argument{}, but the job passes {}", kernel.entry,
                       parameters.size(), parameters.size() == 1 ? "" : "s", arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (Fits(arguments[i], parameters[i])) continue;
    return fmt::format("argument {} (\"{}\") is {}, but \"{}\" takes {} there", i + 1,
                       arguments[i].name, DescribeArgument(arguments[i]), kernel.entry,
                       DescribeParameter(parameters[i]));
  }
  return std::nullopt;
}

}  // namespace tunefleet::agent
