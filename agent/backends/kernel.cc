#include "agent/backends/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tunefleet::agent {
namespace {

using Takes = KernelParameter::Kind;
using Passes = Argument::Kind;

// Pointers, and CUDA's texture objects.
constexpr std::size_t kHandleBytes = 8;
constexpr std::size_t kMapBytes = 128;
constexpr std::size_t kMostStackAlignment = 16;
constexpr std::size_t kMostBytesInRegisters = 16;

bool IsOfSize(const KernelParameter& parameter, std::size_t bytes) {
  return parameter.bytes == 0 || parameter.bytes == bytes;
}

bool MayBeAggregate(const KernelParameter& parameter) {
  return parameter.kind == Takes::kUnknown || parameter.kind == Takes::kValue ||
         parameter.kind == Takes::kReference;
}

// Small integers may hold the bits of anything. But no kernel reads floats as other floats, or
// indices as wider or narrower ones.
bool ElementsFit(NumberType type, const KernelParameter& parameter) {
  if (!parameter.number) return true;
  const NumberType given = type.part();
  const NumberType taken = parameter.number->part();
  if (given.is_integer() && given.bytes < 4) return true;
  if (!taken.is_integer()) return given == taken;
  if (!given.is_integer()) return given.bytes < 4 && given.bytes == taken.bytes;
  return taken.bytes < 4 || taken.bytes == given.bytes;
}

// Kernels also move floats as integers, and take an address as one.
bool BufferFits(NumberType type, const KernelParameter& parameter) {
  const bool takes_integers = parameter.number && parameter.number->is_integer();
  return parameter.kind == Takes::kIntegerOrPointer || (takes_integers && !type.is_integer()) ||
         ElementsFit(type, parameter);
}

bool ScalarFits(NumberType type, const KernelParameter& parameter) {
  if (!IsOfSize(parameter, type.bytes)) return false;
  switch (parameter.kind) {
    case Takes::kInteger:
      // Code without a type for narrow floats takes the bits as an integer.
      return type.is_integer() || type.bytes <= 2;
    case Takes::kIntegerOrPointer:
      return type.is_integer();
    case Takes::kFloat:
      // A complex number is no real one of twice the size.
      return !type.is_integer() &&
             type.part().bytes == (parameter.number ? parameter.number->part() : type).bytes;
    default:
      return MayBeAggregate(parameter) && ElementsFit(type, parameter);
  }
}

std::size_t DimensionsOf(const Argument& texture) {
  return std::max<std::size_t>(texture.shape.size(), 1);
}

bool Fits(const Argument& argument, const KernelParameter& parameter) {
  const bool may_be_handle =
      (parameter.kind == Takes::kUnknown || parameter.kind == Takes::kIntegerOrPointer) &&
      IsOfSize(parameter, kHandleBytes);
  const bool may_be_pointer =
      may_be_handle || parameter.kind == Takes::kPointer || parameter.kind == Takes::kReference;
  switch (argument.kind) {
    case Passes::kScalar:
      return ScalarFits(argument.type, parameter);
    case Passes::kNumbers:
    case Passes::kStruct:
      return MayBeAggregate(parameter) && IsOfSize(parameter, argument.value.size()) &&
             ElementsFit(argument.type, parameter);
    case Passes::kNullPointer:
      return may_be_pointer || parameter.kind == Takes::kTensorMapPointer;
    case Passes::kBuffer:
      return may_be_pointer && BufferFits(argument.type, parameter);
    case Passes::kTensorMap:
      return parameter.kind == Takes::kTensorMapPointer ||
             (parameter.kind == Takes::kUnknown && IsOfSize(parameter, kMapBytes));
    case Passes::kTexture:
      if (parameter.kind == Takes::kTexture) {
        const std::size_t dimensions = DimensionsOf(argument);
        return parameter.type_name ==
               fmt::format("image{}d{}_t", dimensions, dimensions == 1 ? "_buffer" : "");
      }
      return may_be_handle ||
             (parameter.kind == Takes::kInteger && parameter.bytes == kHandleBytes);
    case Passes::kLocal:
      return parameter.kind == Takes::kLocal;
  }
  return false;
}

std::string DescribeArgument(const Argument& argument) {
  switch (argument.kind) {
    case Passes::kBuffer:
      return "a buffer of " + argument.type.Plural();
    case Passes::kTexture:
      return fmt::format("a {}D texture", DimensionsOf(argument));
    case Passes::kLocal:
      return "local memory";
    case Passes::kNumbers:
      return fmt::format("{} bytes of {}", argument.value.size(), argument.type.Plural());
    case Passes::kStruct:
      return fmt::format("a struct of {} bytes", argument.value.size());
    case Passes::kNullPointer:
      return "a null pointer";
    case Passes::kTensorMap:
      return "a tensor map";
    default:
      if (argument.type != argument.type.part()) return "two " + argument.type.part().Plural();
      return fmt::format("{} of {} bits", argument.type.is_integer() ? "an integer" : "a float",
                         argument.type.bytes * 8);
  }
}

std::string DescribeParameter(const KernelParameter& parameter) {
  std::string text = "a value";
  if (parameter.kind == Takes::kPointer) text = "a pointer";
  if (parameter.kind == Takes::kInteger) text = "an integer";
  if (parameter.kind == Takes::kIntegerOrPointer) text = "a pointer or an integer";
  if (parameter.kind == Takes::kFloat) text = "a float";
  if (parameter.kind == Takes::kLocal) text = "local memory";
  if (parameter.kind == Takes::kTexture) text = "a texture";
  if (parameter.kind == Takes::kTensorMapPointer) text = "a tensor map";
  if (parameter.kind == Takes::kOpaque) text = "something that no job can pass";
  if (parameter.kind == Takes::kBits) return fmt::format("a bit field ({})", parameter.type_name);
  if (parameter.kind == Takes::kPointer && parameter.number) {
    text += " to " + parameter.number->Plural();
  }
  if (parameter.bytes != 0) {
    text += MayBeAggregate(parameter) ? fmt::format(" of {} bytes", parameter.bytes)
                                      : fmt::format(" of {} bits", parameter.bytes * 8);
  }
  if (!parameter.type_name.empty()) text += fmt::format(" ({})", parameter.type_name);
  return text;
}

// How what lies `offset` bytes into `argument` fails to be the kernel's `field`.
std::optional<std::string> FindFieldMismatch(const Argument& argument, std::size_t offset,
                                             const KernelParameter& field) {
  if (argument.kind == Passes::kStruct) {
    for (const Argument& inner : argument.fields) {
      const std::size_t bytes = inner.value.empty() ? kHandleBytes : inner.value.size();
      if (offset < inner.field_offset || offset >= inner.field_offset + bytes) continue;
      return FindFieldMismatch(inner, offset - inner.field_offset, field);
    }
    return "no field";
  }
  const NumberType part = argument.type.part();
  const bool are_bytes = argument.kind == Passes::kNumbers && part == NumberType{};
  bool fits = offset == 0 && Fits(argument, field);
  if (argument.kind == Passes::kScalar || argument.kind == Passes::kNumbers) {
    fits = field.kind == Takes::kBits
               ? part.is_integer()
               : offset % part.bytes == 0 &&
                     (ScalarFits(part, field) || ScalarFits(argument.type, field));
  }
  if (fits || are_bytes) return std::nullopt;
  return fmt::format("\"{}\", {},", argument.name, DescribeArgument(argument));
}

struct Misfit {
  std::string found;
  std::size_t offset;
  const KernelParameter* field;
};

// The first number or pointer of `type`, which lies `start` bytes into `argument`, that is not
// there. Of a union, any one member will do.
std::optional<Misfit> FindMisfit(const Argument& argument, std::size_t start,
                                 const KernelParameter& type) {
  std::optional<Misfit> first;
  for (const KernelParameter& field : type.fields) {
    std::optional<Misfit> misfit;
    for (std::size_t i = 0; i < field.count && !misfit; ++i) {
      const std::size_t offset = start + field.offset + i * field.bytes;
      if (field.kind == Takes::kUnknown) {
        misfit = FindMisfit(argument, offset, field);
      } else if (auto found = FindFieldMismatch(argument, offset, field)) {
        misfit = {std::move(*found), offset, &field};
      }
    }
    if (misfit.has_value() != type.is_union) return misfit;
    if (!first) first = std::move(misfit);
  }
  return first;
}

bool HoldsUnsignedBytes(const Argument& argument) {
  if (argument.kind != Passes::kStruct) {
    return !argument.value.empty() && argument.type == NumberType{};
  }
  return std::ranges::any_of(argument.fields, HoldsUnsignedBytes);
}

// Registers are chosen by the function's own type, for which the job's fields cannot always stand.
std::string_view HostObstacle(const Argument& argument, const KernelParameter* parameter) {
  using Passing = KernelParameter::Passing;
  if (parameter == nullptr && argument.kind == Passes::kStruct) {
    return "how it takes a struct is read from its debug information, which needs libdw on this "
           "machine and no option such as -g0 or -s";
  }
  if (parameter != nullptr &&
      (parameter->kind == Takes::kReference || parameter->passing == Passing::kByAddress)) {
    return "";
  }
  const bool is_told = parameter != nullptr && parameter->passing == Passing::kInPlace;
  if ((is_told ? parameter->alignment : argument.alignment) > kMostStackAlignment) {
    return "host code must take what is aligned to over 16 bytes by reference";
  }
  if (!is_told && argument.kind == Passes::kStruct &&
      argument.value.size() <= kMostBytesInRegisters && HoldsUnsignedBytes(argument)) {
    return "its compiler does not tell whether the uint8 or bool fields are padding; leave "
           "padding out, and write real bytes as int8";
  }
  return "";
}

// What the compiler does not tell of `parameter`. Empty if it tells all.
std::string_view UntoldAspect(const Argument& argument, const KernelParameter& parameter) {
  const bool is_vague = MayBeAggregate(parameter) || parameter.kind == Takes::kIntegerOrPointer;
  if (!argument.value.empty() && argument.kind != Passes::kNullPointer && parameter.bytes == 0) {
    return "size and type";
  }
  if (argument.kind == Passes::kBuffer && parameter.kind == Takes::kIntegerOrPointer) return "type";
  if (parameter.number || !parameter.fields.empty()) return "";
  if (argument.kind == Passes::kStruct) return argument.fields.empty() ? "" : "fields";
  if (argument.kind == Passes::kBuffer && !is_vague) return "element type";
  if (argument.kind == Passes::kTensorMap || argument.kind == Passes::kTexture ||
      argument.kind == Passes::kLocal) {
    return "element type";
  }
  return is_vague ? "type" : "";
}

}  // namespace

std::vector<std::byte> Argument::Packed(const HandleOf& handle_of) const {
  if (value.empty()) return handle_of(*this);
  std::vector<std::byte> packed = value;
  for (const Argument& field : fields) {
    std::ranges::copy(field.Packed(handle_of), &packed.at(field.field_offset));
  }
  return packed;
}

std::optional<std::string> FindSignatureMismatch(const KernelInfo& kernel,
                                                 const std::vector<Argument>& arguments) {
  if (!kernel.parameters) return std::nullopt;
  const std::vector<KernelParameter>& parameters = *kernel.parameters;
  if (parameters.size() != arguments.size()) {
    return fmt::format("\"{}\" takes {} argument{}, but the job passes {}", kernel.entry,
                       parameters.size(), parameters.size() == 1 ? "" : "s", arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (!Fits(argument, parameters[i])) {
      return fmt::format("argument {} (\"{}\") is {}, but \"{}\" takes {} there", i + 1,
                         argument.name, DescribeArgument(argument), kernel.entry,
                         DescribeParameter(parameters[i]));
    }
    const bool is_pointer = argument.value.empty() || argument.kind == Passes::kNullPointer;
    if (is_pointer && parameters[i].kind == Takes::kReference) continue;
    if (const std::optional<Misfit> misfit = FindMisfit(argument, 0, parameters[i])) {
      return fmt::format("argument {} (\"{}\") has {} at byte {}, but \"{}\" takes {} there", i + 1,
                         argument.name, misfit->found, misfit->offset, kernel.entry,
                         DescribeParameter(*misfit->field));
    }
  }
  return std::nullopt;
}

std::optional<std::string> FindHostCallObstacle(const KernelInfo& kernel,
                                                const std::vector<Argument>& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view cause =
        HostObstacle(arguments[i], kernel.parameters ? &kernel.parameters->at(i) : nullptr);
    if (cause.empty()) continue;
    return fmt::format("argument {} (\"{}\") cannot be passed to \"{}\": {}", i + 1,
                       arguments[i].name, kernel.entry, cause);
  }
  return std::nullopt;
}

std::vector<std::string> UncheckedAspects(const KernelInfo& kernel,
                                          const std::vector<Argument>& arguments) {
  if (!kernel.parameters) return {};
  std::map<std::string_view, std::vector<std::string>> names;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view aspect = UntoldAspect(arguments[i], kernel.parameters->at(i));
    if (!aspect.empty()) names[aspect].push_back(arguments[i].name);
  }
  std::vector<std::string> phrases;
  phrases.reserve(names.size());
  for (const auto& [aspect, of] : names) {
    phrases.push_back(fmt::format("the {} of {}", aspect, fmt::join(of, ", ")));
  }
  return phrases;
}

}  // namespace tunefleet::agent
