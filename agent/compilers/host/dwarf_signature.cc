#include "agent/compilers/host/dwarf_signature.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "core/base/error.h"
#include "platform/device/shared_library.h"
#include "platform/system/file.h"

// clang-format off
#define TUNEFLEET_LIBDW_FUNCTIONS(F)                                                               \
  F(dwarf_begin) F(dwarf_end) F(dwarf_get_units) F(dwarf_child) F(dwarf_siblingof) F(dwarf_tag)    \
  F(dwarf_diename) F(dwarf_attr_integrate) F(dwarf_formref_die) F(dwarf_formudata)                 \
  F(dwarf_peel_type) F(dwarf_bytesize)
// clang-format on

namespace tunefleet::agent {
namespace {

struct LibdwApi {
  TUNEFLEET_LIBDW_FUNCTIONS(TUNEFLEET_DECLARE_FUNCTION)
};

std::optional<LibdwApi> LoadLibdw() {
  try {
    const SharedLibrary library("libdw.so.1");
    LibdwApi api;
    TUNEFLEET_LIBDW_FUNCTIONS(TUNEFLEET_BIND_FUNCTION)
    return api;
  } catch (const Error&) {
    return std::nullopt;
  }
}

class SignatureReader {
 public:
  explicit SignatureReader(const LibdwApi& dw) : dw_(dw) {}

  void ReadUnit(Dwarf_Die unit, std::span<KernelInfo> kernels) const {
    for (Dwarf_Die& child : Children(unit)) {
      if (dw_.dwarf_tag(&child) != DW_TAG_variable) continue;
      const auto kernel = std::ranges::find(kernels, NameOf(child), &KernelInfo::symbol);
      if (kernel == kernels.end()) continue;
      const std::optional<Dwarf_Die> pointer = TypeOf(child);
      std::optional<Dwarf_Die> function = pointer ? TypeOf(*pointer) : std::nullopt;
      if (function && dw_.dwarf_tag(&*function) == DW_TAG_subroutine_type) {
        ReadFunction(*function, *kernel);
      }
    }
  }

 private:
  void ReadFunction(Dwarf_Die function, KernelInfo& kernel) const {
    kernel.result = Describe(function);
    std::vector<KernelParameter> parameters;
    for (Dwarf_Die& child : Children(function)) {
      if (dw_.dwarf_tag(&child) == DW_TAG_unspecified_parameters) return;
      if (dw_.dwarf_tag(&child) == DW_TAG_formal_parameter) parameters.push_back(Describe(child));
    }
    kernel.parameters = std::move(parameters);
  }

  // The type of a parameter, or of a function's result.
  [[nodiscard]] KernelParameter Describe(Dwarf_Die owner) const {
    using Kind = KernelParameter::Kind;
    std::optional<Dwarf_Die> type = TypeOf(owner);
    if (!type) return {.type_name = "void"};
    const int tag = dw_.dwarf_tag(&*type);
    const std::optional<Dwarf_Die> target = TypeOf(*type);
    if (tag == DW_TAG_pointer_type) {
      return {.kind = Kind::kPointer, .number = target ? NumberOf(*target) : std::nullopt};
    }
    if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
      KernelParameter parameter{.kind = Kind::kReference};
      if (!target) return parameter;
      parameter.bytes = BytesOf(*target);  // An array tells none, and may be anything.
      parameter.number = NumberOf(*target);
      AddFields(*target, 0, parameter.fields);
      return parameter;
    }
    KernelParameter parameter{.bytes = BytesOf(*type), .type_name = NameOf(*type)};
    if (tag == DW_TAG_array_type) parameter.kind = Kind::kOpaque;  // A SIMD vector.
    if (tag == DW_TAG_enumeration_type) parameter.kind = Kind::kInteger;
    if (const std::optional<NumberType> number = NumberOf(*type)) {
      parameter.kind = number->is_integer() ? Kind::kInteger : Kind::kFloat;
    }
    AddFields(*type, 0, parameter.fields);
    return parameter;
  }

  // An array's first element stands for all. Unions, references and bit fields are left out.
  void AddFields(Dwarf_Die type, std::size_t offset, std::vector<KernelParameter>& fields) const {
    const int tag = dw_.dwarf_tag(&type);
    if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) return;
    for (Dwarf_Die member : Children(type)) {
      const std::optional<Dwarf_Word> place = AttributeOf(member, DW_AT_data_member_location);
      if (!place || AttributeOf(member, DW_AT_bit_size)) continue;
      const std::string name = NameOf(member);
      std::optional<Dwarf_Die> own = TypeOf(member);
      for (; own && dw_.dwarf_tag(&*own) == DW_TAG_array_type; own = TypeOf(member)) member = *own;
      if (!own || *place >= BytesOf(type)) continue;
      const int own_tag = dw_.dwarf_tag(&*own);
      if (own_tag != DW_TAG_base_type && own_tag != DW_TAG_pointer_type &&
          own_tag != DW_TAG_enumeration_type) {
        AddFields(*own, offset + *place, fields);
        continue;
      }
      KernelParameter field = Describe(member);
      field.type_name = name;
      field.offset = offset + *place;
      fields.push_back(std::move(field));
    }
  }

  [[nodiscard]] std::optional<NumberType> NumberOf(Dwarf_Die type) const {
    using Kind = NumberType::Kind;
    if (dw_.dwarf_tag(&type) != DW_TAG_base_type) return std::nullopt;
    const std::optional<Dwarf_Word> encoding = AttributeOf(type, DW_AT_encoding);
    Kind kind = encoding == DW_ATE_complex_float ? Kind::kComplex : Kind::kSigned;
    if (encoding == DW_ATE_float) kind = NameOf(type) == "__bf16" ? Kind::kBfloat : Kind::kFloat;
    return NumberType{kind, BytesOf(type)};
  }

  [[nodiscard]] std::optional<Dwarf_Word> AttributeOf(Dwarf_Die die, unsigned name) const {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    const int status =
        dw_.dwarf_formudata(dw_.dwarf_attr_integrate(&die, name, &attribute), &value);
    return status == 0 ? std::optional(value) : std::nullopt;
  }

  // Without typedefs and qualifiers. Nothing for void.
  [[nodiscard]] std::optional<Dwarf_Die> TypeOf(Dwarf_Die die) const {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (dw_.dwarf_formref_die(dw_.dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) ==
            nullptr ||
        dw_.dwarf_peel_type(&type, &type) != 0) {
      return std::nullopt;
    }
    return type;
  }

  [[nodiscard]] std::vector<Dwarf_Die> Children(Dwarf_Die parent) const {
    std::vector<Dwarf_Die> children;
    Dwarf_Die child;
    for (int status = dw_.dwarf_child(&parent, &child); status == 0;
         status = dw_.dwarf_siblingof(&child, &child)) {
      children.push_back(child);
    }
    return children;
  }

  [[nodiscard]] std::string NameOf(Dwarf_Die die) const {
    const char* const name = dw_.dwarf_diename(&die);
    return name == nullptr ? "" : name;
  }

  [[nodiscard]] std::size_t BytesOf(Dwarf_Die type) const {
    return std::max(dw_.dwarf_bytesize(&type), 0);
  }

  const LibdwApi& dw_;
};

}  // namespace

void ReadDwarfSignatures(const std::filesystem::path& library, std::span<KernelInfo> kernels) {
  static const std::optional<LibdwApi> kLibdw = LoadLibdw();
  if (!kLibdw) return;
  const Fd file = OpenFile(library, O_RDONLY);
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(kLibdw->dwarf_begin(file.get(), DWARF_C_READ),
                                                      kLibdw->dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf &&
         kLibdw->dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    SignatureReader(*kLibdw).ReadUnit(root, kernels);
  }
}

}  // namespace tunefleet::agent
