#include "agent/compilers/hiprtc/parameter_types.h"

#include <fmt/core.h>

#include <map>

namespace tunefleet::agent {
namespace {

// Three bytes for each parameter: how it is passed, and the kind and the size of the number that
// it is, holds or points to. The names are reserved ones, since any other may be a macro.
constexpr const char* kLettersSource = R"(
#pragma clang diagnostic ignored "-Weverything"
struct __half;
struct hip_bfloat16;
struct __hip_bfloat16;
template <typename, unsigned> struct HIP_vector_type;
struct __tunefleet_type { char __passing, __kind, __bytes; };

template <class _Tp, bool = __is_arithmetic(_Tp)> constexpr char __tunefleet_bytes = 2;
template <class _Tp> constexpr char __tunefleet_bytes<_Tp, true> = sizeof(_Tp);
template <class _Tp> constexpr __tunefleet_type __tunefleet_number(char __passing) {
  return {__passing,
          __is_same(_Tp, hip_bfloat16) || __is_same(_Tp, __hip_bfloat16) ? 'b' :
          __is_same(_Tp, __half) || __is_floating_point(_Tp) ? 'f' :
          !__is_integral(_Tp) ? '?' : __is_signed(_Tp) ? 's' : 'u',
          __tunefleet_bytes<_Tp>};
}
template <class _Tp> constexpr __tunefleet_type __tunefleet_type_of = __tunefleet_number<_Tp>(
    __is_integral(_Tp) || __is_enum(_Tp) ? 'i' : __is_floating_point(_Tp) ? 'f' :
    __is_reference(_Tp) ? '?' : 'v');
template <class _Tp> constexpr __tunefleet_type __tunefleet_type_of<_Tp*> =
    __tunefleet_number<_Tp>('p');
template <class _Tp> constexpr __tunefleet_type __tunefleet_type_of<const _Tp*> =
    __tunefleet_number<_Tp>('p');
template <class _Tp, unsigned _Np>
constexpr __tunefleet_type __tunefleet_type_of<HIP_vector_type<_Tp, _Np>> =
    __tunefleet_number<_Tp>('v');

template <class> struct __tunefleet_types { char __none = 0; };
template <class... _Tp> struct __tunefleet_types<void (*)(_Tp...)> {
  __tunefleet_type __all[sizeof...(_Tp) + 1] = {__tunefleet_type_of<_Tp>...};
};
)";
constexpr std::size_t kLettersOfType = 3;

std::string LettersVariable(std::size_t index) {
  return fmt::format("__tunefleet_parameters_{}", index);
}

void AddParameterType(std::string_view letters, KernelParameter& parameter) {
  using Kind = KernelParameter::Kind;
  using Number = NumberType::Kind;
  const char passing = letters[0];
  if (passing == 'i') parameter.kind = Kind::kInteger;
  if (passing == 'f') parameter.kind = Kind::kFloat;
  if (passing == 'v') {
    // A struct that holds only a pointer is passed as that.
    if (parameter.kind == Kind::kPointer) parameter.bytes = sizeof(void*);
    parameter.kind = Kind::kValue;
  }
  const std::map<char, Number> numbers = {{'b', Number::kBfloat},
                                          {'f', Number::kFloat},
                                          {'s', Number::kSigned},
                                          {'u', Number::kUnsigned}};
  if (!numbers.contains(letters[1])) return;
  parameter.number = {numbers.at(letters[1]), static_cast<std::size_t>(letters[2])};
}

}  // namespace

std::string ParameterTypesSource(const std::vector<std::string>& entries) {
  std::string source = fmt::format("\n\n#line 1 \"{}\"{}", kParameterTypesFile, kLettersSource);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    source += fmt::format(
        "extern \"C\" {{ __device__ __attribute__((__used__)) "
        "__tunefleet_types<decltype(&{})> {}; }}\n",
        entries[i], LettersVariable(i));
  }
  return source;
}

void AddParameterTypes(const CodeObject& code, std::size_t index,
                       std::vector<KernelParameter>& parameters) {
  const std::string letters = code.Variable(LettersVariable(index));
  if (letters.size() != kLettersOfType * (parameters.size() + 1)) return;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    AddParameterType(letters.substr(kLettersOfType * i), parameters[i]);
  }
}

}  // namespace tunefleet::agent
