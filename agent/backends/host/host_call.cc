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

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

// Of x86-64's System V ABI.
constexpr std::size_t kWordBytes = 8;
constexpr std::size_t kMostWordsInRegisters = 2;
constexpr std::size_t kIntegerRegisters = 6;
constexpr std::size_t kFloatRegisters = 8;

// No ABI puts a larger struct in registers.
constexpr std::size_t kMostBytesOfFloats = 64;

// Where the compiler does not tell a type, the job's stands for it.
KernelParameter LayoutOf(const Argument& argument) {
  KernelParameter type{.kind = ParameterKind::kPointer,
                       .bytes = sizeof(void*),
                       .alignment = argument.alignment,
                       .offset = argument.field_offset};
  if (argument.value.empty() || argument.kind == Argument::Kind::kNullPointer) return type;
  type.kind = ParameterKind::kUnknown;
  type.bytes = argument.value.size();
  for (const Argument& field : argument.fields) type.fields.push_back(LayoutOf(field));
  if (argument.kind == Argument::Kind::kStruct) return type;
  const NumberType part = argument.type.part();
  const bool is_float = !part.is_integer() && part.bytes > 1;
  type.fields.push_back({.kind = is_float ? ParameterKind::kFloat : ParameterKind::kInteger,
                         .bytes = part.bytes,
                         .count = type.bytes / part.bytes});
  return type;
}

// A number, a part of a complex one, or a pointer.
struct Piece {
  std::size_t offset;
  std::size_t bytes;
  bool is_float;
};

void AddPieces(const KernelParameter& type, std::size_t start, std::vector<Piece>& pieces) {
  for (const KernelParameter& field : type.fields) {
    const bool is_float = field.kind == ParameterKind::kFloat;
    const std::size_t step = is_float && field.number ? field.number->part().bytes : field.bytes;
    for (std::size_t at = 0; at < field.count * field.bytes; at += step) {
      if (field.kind == ParameterKind::kUnknown) {
        AddPieces(field, start + field.offset + at, pieces);
      } else {
        pieces.push_back({start + field.offset + at, step, is_float});
      }
    }
  }
}

// On x86-64: what each word of a struct goes as, and null for one that is all padding. Nothing if
// the struct goes in memory.
std::optional<std::vector<ffi_type*>> WordsOf(std::size_t bytes, const std::vector<Piece>& pieces) {
  std::vector<ffi_type*> words((bytes + kWordBytes - 1) / kWordBytes);
  if (words.size() > kMostWordsInRegisters) return std::nullopt;
  for (const Piece& piece : pieces) {
    if (piece.offset % piece.bytes != 0) return std::nullopt;
    for (std::size_t at = piece.offset; at < piece.offset + piece.bytes; at += kWordBytes) {
      ffi_type*& word = words.at(at / kWordBytes);
      word = piece.is_float && word != &ffi_type_uint64 ? &ffi_type_double : &ffi_type_uint64;
    }
  }
  return words;
}

// On x86-64: whether registers are left for all of `words` after the arguments `earlier`.
bool HaveRegisters(const std::vector<ffi_type*>& earlier, const std::vector<ffi_type*>& words) {
  std::size_t integers = kIntegerRegisters;
  std::size_t floats = kFloatRegisters;
  const auto take = [&](const ffi_type* type) {
    if (type == nullptr || type->type == FFI_TYPE_STRUCT) return true;
    const bool is_float = type->type == FFI_TYPE_FLOAT || type->type == FFI_TYPE_DOUBLE ||
                          type->type == FFI_TYPE_COMPLEX;
    std::size_t& left = is_float ? floats : integers;
    const std::size_t needed = (type->size + kWordBytes - 1) / kWordBytes;
    if (needed > left) return false;
    left -= needed;
    return true;
  };
  std::ranges::for_each(earlier, take);
  return std::ranges::all_of(words, take);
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
  if (const auto obstacle = FindHostCallObstacle(kernel, arguments)) throw Refusal(*obstacle);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Add(arguments[i], kernel.parameters ? std::optional(kernel.parameters->at(i)) : std::nullopt,
        slots_[i]);
  }
  if (ffi_prep_cif(&interface_, FFI_DEFAULT_ABI, types_.size(), FfiResult(kernel), types_.data()) !=
      FFI_OK) {
    throw Refusal(fmt::format("\"{}\" cannot be called with these arguments", entry_));
  }
}

void HostCall::Pass(ffi_type* type, void* address) {
  types_.push_back(type);
  places_.push_back(address);
}

// libffi knows no unions, packing or alignas, so it is told the outcome and not the members.
void HostCall::AddStruct(const KernelParameter& type, void* value) {
  std::vector<Piece> pieces;
  if (type.bytes <= kMostBytesOfFloats) AddPieces(type, 0, pieces);
  std::vector<ffi_type*>& elements = element_lists_.emplace_back(1, &ffi_type_uint8);
  if (kIsX86) {
    if (const auto words = WordsOf(type.bytes, pieces); words && HaveRegisters(types_, *words)) {
      for (std::size_t i = 0; i < words->size(); ++i) {
        if ((*words)[i] != nullptr) Pass((*words)[i], static_cast<char*>(value) + i * kWordBytes);
      }
      return;
    }
    elements = {&ffi_type_longdouble};  // Whatever holds one goes in memory.
  } else if (!pieces.empty()) {
    // Elsewhere only a struct that is filled with floats of one size is special.
    const std::size_t bytes = pieces.front().bytes;
    const auto is_alike = [&](const Piece& each) { return each.is_float && each.bytes == bytes; };
    if (std::ranges::all_of(pieces, is_alike) && pieces.size() * bytes >= type.bytes) {
      ffi_type& element =
          made_types_.emplace_back(bytes == sizeof(double) ? ffi_type_double : ffi_type_float);
      element.size = element.alignment = bytes;  // A _Float16 goes where a float would.
      elements.assign(type.bytes / bytes, &element);
    }
  }
  elements.push_back(nullptr);
  Pass(&made_types_.emplace_back(ffi_type{.size = type.bytes,
                                          .alignment = static_cast<unsigned short>(type.alignment),
                                          .type = FFI_TYPE_STRUCT,
                                          .elements = elements.data()}),
       value);
}

void HostCall::Add(const Argument& argument, const std::optional<KernelParameter>& parameter,
                   Slot& slot) {
  slot.original = argument.Packed([](const Argument& part) {
    if (part.kind == Argument::Kind::kBuffer) return PointerBytes(part);
    throw Refusal(
        fmt::format("argument \"{}\": host code takes only values and plain buffers", part.name));
  });
  // libffi may read whole registers.
  const std::size_t alignment =
      std::max({argument.alignment, parameter ? parameter->alignment : 1, kStackAlignment});
  slot.storage.resize(slot.original.size() + 2 * alignment);
  slot.value = slot.storage.data();
  std::size_t room = slot.storage.size();
  std::align(alignment, slot.original.size(), slot.value, room);

  using Passing = KernelParameter::Passing;
  const Passing passing = parameter ? parameter->passing : Passing::kUntold;
  const bool is_pointer =
      argument.kind == Argument::Kind::kBuffer || argument.kind == Argument::Kind::kNullPointer;
  const bool is_reference = parameter && parameter->kind == ParameterKind::kReference;
  if (parameter && passing == Passing::kInPlace) {
    AddStruct(*parameter, slot.value);
  } else if (passing == Passing::kByAddress || (is_reference && !is_pointer)) {
    Pass(&ffi_type_pointer, static_cast<void*>(&slot.value));
  } else if (is_pointer) {
    Pass(&ffi_type_pointer, slot.value);
  } else if (argument.kind == Argument::Kind::kScalar) {
    Pass(FfiScalar(argument.type, parameter), slot.value);
  } else {
    AddStruct(LayoutOf(argument), slot.value);
  }
}

// libffi overwrites the address of a large struct with that of a copy on its stack.
void HostCall::RestoreValues() {
  addresses_ = places_;
  for (Slot& slot : slots_) std::memcpy(slot.value, slot.original.data(), slot.original.size());
}

Milliseconds HostCall::ReturnedTime() const {
  if (interface_.rtype == &ffi_type_float) return MillisecondsAt<float>(result_.data());
  if (interface_.rtype == &ffi_type_double) return MillisecondsAt<double>(result_.data());
  throw Refusal(fmt::format(
      "with `timer: returned`, \"{}\" must return its time in milliseconds as a float", entry_));
}

}  // namespace tunefleet::agent
