#include "agent/backends/host/host_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "agent/backends/checks.h"
#include "agent/backends/host/host_memory.h"

namespace tunefleet::agent {
namespace {

using ParameterKind = KernelParameter::Kind;

static_assert(std::endian::native == std::endian::little, "a half goes in the low half of a float");

ffi_type* FfiInteger(bool is_signed, std::size_t bytes) {
  if (bytes == 1) return is_signed ? &ffi_type_sint8 : &ffi_type_uint8;
  if (bytes == 2) return is_signed ? &ffi_type_sint16 : &ffi_type_uint16;
  if (bytes == 4) return is_signed ? &ffi_type_sint32 : &ffi_type_uint32;
  return is_signed ? &ffi_type_sint64 : &ffi_type_uint64;
}

ffi_type* FfiScalar(NumberType type, const std::optional<KernelParameter>& parameter) {
  using Kind = NumberType::Kind;
  if (type.kind == Kind::kSigned || type.kind == Kind::kUnsigned) {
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

void HostCall::Add(const Argument& argument, const std::optional<KernelParameter>& parameter,
                   Slot& slot) {
  if (argument.kind == Argument::Kind::kScalar && argument.value.size() <= slot.original.size()) {
    std::ranges::copy(argument.value, slot.original.begin());
    if (!parameter || parameter->kind != ParameterKind::kReference) {
      types_.push_back(FfiScalar(argument.type, parameter));
      addresses_.push_back(slot.scalar.data());
      return;
    }
    slot.pointer = slot.scalar.data();
  } else if (argument.kind == Argument::Kind::kBuffer) {
    auto& buffer = dynamic_cast<HostBuffer&>(*argument.buffer);
    slot.pointer = buffer.Range(argument.offset, argument.bytes).data();
  } else {
    throw Refusal(fmt::format("argument \"{}\": host code takes only numbers and plain buffers",
                              argument.name));
  }
  types_.push_back(&ffi_type_pointer);
  addresses_.push_back(static_cast<void*>(&slot.pointer));
}

void HostCall::RestoreScalars() {
  for (Slot& slot : slots_) slot.scalar = slot.original;
}

Milliseconds HostCall::ReturnedTime() const {
  if (interface_.rtype == &ffi_type_float) return MillisecondsAt<float>(result_.data());
  if (interface_.rtype == &ffi_type_double) return MillisecondsAt<double>(result_.data());
  throw Refusal(fmt::format(
      "with `timer: returned`, \"{}\" must return its time in milliseconds as a float", entry_));
}

}  // namespace tunefleet::agent
