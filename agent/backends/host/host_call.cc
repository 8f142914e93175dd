#include "agent/backends/host/host_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

using ParameterKind = KernelParameter::Kind;

static_assert(std::endian::native == std::endian::little, "a half goes in the low half of a float");

constexpr std::size_t kStackAlignment = 16;

// On x86-64 it takes no register and no room.
bool IsEmptyStruct([[maybe_unused]] const Argument& argument) {
#ifdef __x86_64__
  return argument.kind == Argument::Kind::kStruct &&
         std::ranges::all_of(argument.fields, IsEmptyStruct);
#else
  return false;
#endif
}

ffi_type* FfiInteger(bool is_signed, std::size_t bytes) {
  if (bytes == 1) return is_signed ? &ffi_type_sint8 : &ffi_type_uint8;
  if (bytes == 2) return is_signed ? &ffi_type_sint16 : &ffi_type_uint16;
  if (bytes == 4) return is_signed ? &ffi_type_sint32 : &ffi_type_uint32;
  return is_signed ? &ffi_type_sint64 : &ffi_type_uint64;
}

ffi_type* FfiScalar(NumberType type, const std::optional<KernelParameter>& parameter) {
  using Kind = NumberType::Kind;
  if (type.is_integer() || type.bytes == 1) {
    return FfiInteger(type.kind == Kind::kSigned, type.bytes);
  }
  if (type.kind == Kind::kComplex) {
    return type.bytes == 8 ? &ffi_type_complex_float : &ffi_type_complex_double;
  }
  // _Float16 travels in a float's register; its bits as an integer, or in a class, do not.
  if (type.bytes == 2 && parameter && parameter->kind != ParameterKind::kFloat) {
    return &ffi_type_uint16;
  }
  return type.bytes == 8 ? &ffi_type_double : &ffi_type_float;
}

ffi_type* FfiResult(const KernelInfo& kernel) {
  if (!kernel.result) return &ffi_type_float;  // Harmless if the function returns nothing.
  const KernelParameter& result = *kernel.result;
  if (result.bytes > sizeof(double)) {
    throw Refusal(fmt::format("\"{}\" returns {} bytes; it must return nothing, or its time",
                              kernel.entry, result.bytes));
  }
  if (result.kind != ParameterKind::kFloat || result.bytes < sizeof(float)) return &ffi_type_void;
  return result.bytes == sizeof(float) ? &ffi_type_float : &ffi_type_double;
}

template <typename Number>
Milliseconds MillisecondsAt(const std::byte* bytes) {
  Number number = 0;
  std::memcpy(&number, bytes, sizeof(number));
  return Milliseconds(number);
}

}  // namespace

HostCall::HostCall(void* function, const KernelInfo& kernel, const std::vector<Argument>& arguments)
    : function_(FFI_FN(function)), entry_(kernel.entry), slots_(arguments.size()) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Add(arguments[i], kernel.parameters ? std::optional(kernel.parameters->at(i)) : std::nullopt,
        slots_[i]);
  }
  if (ffi_prep_cif(&interface_, FFI_DEFAULT_ABI, types_.size(), FfiResult(kernel), types_.data()) !=
      FFI_OK) {
    throw Refusal(fmt::format("\"{}\" cannot be called with these arguments", entry_));
  }
}

// Its size and alignment are given, so libffi only has to find the registers for its elements.
ffi_type* HostCall::TypeOf(const Argument& argument) {
  const bool is_pointer = argument.value.empty() || argument.kind == Argument::Kind::kNullPointer;
  std::vector<ffi_type*>& elements = element_lists_.emplace_back();
  if (is_pointer) {
    elements.push_back(&ffi_type_pointer);
  } else if (argument.kind == Argument::Kind::kStruct) {
    for (const Argument& field : argument.fields) elements.push_back(TypeOf(field));
  } else {
    const NumberType part = argument.type.part();
    ffi_type& element = made_types_.emplace_back(*FfiScalar(part, std::nullopt));
    element.size = element.alignment = part.bytes;  // A _Float16 goes where a float would.
    elements.assign(argument.value.size() / part.bytes, &element);
  }
  if (elements.empty()) elements.push_back(&ffi_type_uint8);
  elements.push_back(nullptr);
  return &made_types_.emplace_back(
      ffi_type{.size = is_pointer ? sizeof(void*) : argument.value.size(),
               .alignment = static_cast<unsigned short>(argument.alignment),
               .type = FFI_TYPE_STRUCT,
               .elements = elements.data()});
}

void HostCall::Add(const Argument& argument, const std::optional<KernelParameter>& parameter,
                   Slot& slot) {
  slot.original = argument.Packed([](const Argument& part) {
    if (part.kind == Argument::Kind::kBuffer) return PointerBytes(part);
    throw Refusal(
        fmt::format("argument \"{}\": host code takes only values and plain buffers", part.name));
  });
  // libffi may read whole registers.
  const std::size_t alignment = std::max(argument.alignment, kStackAlignment);
  slot.storage.resize(slot.original.size() + 2 * alignment);
  slot.value = slot.storage.data();
  std::size_t room = slot.storage.size();
  slot.address = std::align(alignment, slot.original.size(), slot.value, room);

  if (argument.kind == Argument::Kind::kBuffer || argument.kind == Argument::Kind::kNullPointer) {
    types_.push_back(&ffi_type_pointer);
  } else if (parameter && parameter->kind == ParameterKind::kReference) {
    types_.push_back(&ffi_type_pointer);
    slot.address = static_cast<void*>(&slot.value);
  } else if (argument.kind == Argument::Kind::kScalar) {
    types_.push_back(FfiScalar(argument.type, parameter));
  } else if (alignment > kStackAlignment) {
    throw Refusal(
        fmt::format("argument \"{}\": host code must take a struct that is aligned to "
                    "over {} bytes by reference",
                    argument.name, kStackAlignment));
  } else if (IsEmptyStruct(argument)) {
    slot.address = nullptr;
  } else {
    types_.push_back(TypeOf(argument));
  }
}

// libffi overwrites the address of a large struct with that of a copy on its stack.
void HostCall::RestoreValues() {
  addresses_.clear();
  for (Slot& slot : slots_) {
    std::memcpy(slot.value, slot.original.data(), slot.original.size());
    if (slot.address != nullptr) addresses_.push_back(slot.address);
  }
}

Milliseconds HostCall::ReturnedTime() const {
  if (interface_.rtype == &ffi_type_float) return MillisecondsAt<float>(result_.data());
  if (interface_.rtype == &ffi_type_double) return MillisecondsAt<double>(result_.data());
  throw Refusal(fmt::format(
      "with `timer: returned`, \"{}\" must return its time in milliseconds as a float", entry_));
}

}  // namespace tunefleet::agent
