#include "agent/compilers/host/dwarf_signature.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "agent/compilers/host/unnamed_bits.h"
#include "core/base/error.h"
#include "platform/device/shared_library.h"
#include "platform/system/file.h"

// clang-format off
#define TUNEFLEET_LIBDW_FUNCTIONS(F)                                                               \
  F(dwarf_begin) F(dwarf_end) F(dwarf_get_units) F(dwarf_child) F(dwarf_siblingof) F(dwarf_tag)    \
  F(dwarf_diename) F(dwarf_attr_integrate) F(dwarf_formref_die) F(dwarf_formudata)                 \
  F(dwarf_peel_type) F(dwarf_bytesize) F(dwarf_aggregate_size) F(dwarf_hasattr) F(dwarf_decl_file)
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

// That of an SSE register, a long double, and the largest struct that goes in registers.
constexpr std::size_t kWideBytes = 16;

class SignatureReader {
 public:
  SignatureReader(const LibdwApi& dw, bool is_gcc) : dw_(dw), is_gcc_(is_gcc) {}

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
  using Kind = KernelParameter::Kind;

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
    using Passing = KernelParameter::Passing;
    std::optional<Dwarf_Die> type = TypeOf(owner);
    if (!type) return {.type_name = "void"};
    if (IsReference(*type)) {
      const std::optional<Dwarf_Die> target = TypeOf(*type);
      KernelParameter parameter{.kind = Kind::kReference};
      if (!target) return parameter;
      parameter.bytes = BytesOf(*target);  // An array tells none, and may be anything.
      parameter.number = NumberOf(*target);
      AddFields(*target, parameter);
      return parameter;
    }
    KernelParameter parameter = DescribeValue(*type);
    if (dw_.dwarf_tag(&*type) == DW_TAG_array_type) parameter.kind = Kind::kOpaque;  // SIMD.
    if (!IsRecord(*type)) return parameter;
    parameter.passing = GoesByAddress(*type) ? Passing::kByAddress : Passing::kInPlace;
    if (const std::string_view obstacle = ObstacleIn(*type, parameter); !obstacle.empty()) {
      parameter.kind = Kind::kOpaque;
      parameter.type_name += obstacle;
    }
    return parameter;
  }

  // What keeps us from passing a record by value. Empty if nothing does.
  [[nodiscard]] std::string_view ObstacleIn(Dwarf_Die type, const KernelParameter& record) const {
    if (Has(type, DW_AT_declaration)) return ", whose members the compiler does not tell";
    if (record.passing == KernelParameter::Passing::kByAddress) return {};
    if (is_gcc_ && AnyRecordIn(type, &SignatureReader::MayCopyWithDefaults)) {
      return ", which may have a copy constructor with default arguments: take it by reference";
    }
    if (record.bytes > kWideBytes) return {};
    if (NeedsSpecialRegister(type)) {
      return ", which holds a SIMD vector or a long double: take it by reference";
    }
    if (is_gcc_ && HasRoomForUnnamedBits(record) &&
        (HasUnexplainedPadding(record) || AnyRecordIn(type, &SignatureReader::ShowsUnnamedBits))) {
      return ", which has an unnamed bit-field: give that a name, or pass the struct's address";
    }
    return {};
  }

  // Whether `holds` is true of `type`, or of a record among its members at any depth.
  [[nodiscard]] bool AnyRecordIn(Dwarf_Die type,
                                 bool (SignatureReader::*holds)(Dwarf_Die) const) const {
    return IsRecord(type) &&
           ((this->*holds)(type) || std::ranges::any_of(MembersOf(type), [&](const Member& member) {
              return AnyRecordIn(ElementOf(member.type), holds);
            }));
  }

  // Debug information does not tell which parameters have a default.
  [[nodiscard]] bool MayCopyWithDefaults(Dwarf_Die record) const {
    const std::string name = NameOf(record);
    return std::ranges::any_of(Children(record), [&](Dwarf_Die child) {
      return dw_.dwarf_tag(&child) == DW_TAG_subprogram &&
             NameOf(child) == name.substr(0, name.find('<')) &&
             OwnReferenceTakenBy(child, record, /*before_others=*/true);
    });
  }

  [[nodiscard]] bool ShowsUnnamedBits(Dwarf_Die record) const {
    const char* const file = dw_.dwarf_decl_file(&record);
    return file != nullptr && std::filesystem::is_regular_file(file) &&
           DeclaresUnnamedBits(ReadFile(file), AttributeOf(record, DW_AT_decl_line).value_or(1));
  }

  [[nodiscard]] KernelParameter DescribeValue(Dwarf_Die type) const {
    const int tag = dw_.dwarf_tag(&type);
    if (tag == DW_TAG_pointer_type || IsReference(type)) {
      const std::optional<Dwarf_Die> target = TypeOf(type);
      return {.kind = Kind::kPointer, .number = target ? NumberOf(*target) : std::nullopt};
    }
    KernelParameter value{.bytes = BytesOf(type), .type_name = NameOf(type)};
    if (tag == DW_TAG_enumeration_type) value.kind = Kind::kInteger;
    if (const std::optional<NumberType> number = NumberOf(type)) {
      value.kind = number->is_integer() ? Kind::kInteger : Kind::kFloat;
      if (!number->is_integer()) value.number = number;
    }
    AddFields(type, value);
    return value;
  }

  void AddFields(Dwarf_Die type, KernelParameter& whole) const {
    if (!IsRecord(type)) return;
    whole.is_union = dw_.dwarf_tag(&type) == DW_TAG_union_type;
    whole.alignment = AttributeOf(type, DW_AT_alignment).value_or(1);
    for (const auto& [member, own] : MembersOf(type)) {
      KernelParameter field =
          Has(member, DW_AT_bit_size) ? DescribeBits(member, own) : DescribeField(member, own);
      field.type_name = NameOf(member);
      // In a packed struct, it may be less aligned than its type.
      if (field.offset % field.alignment == 0 && whole.bytes % field.alignment == 0) {
        whole.alignment = std::max(whole.alignment, field.alignment);
      }
      if (field.count > 0) whole.fields.push_back(std::move(field));
    }
  }

  [[nodiscard]] KernelParameter DescribeField(Dwarf_Die member, Dwarf_Die type) const {
    const Dwarf_Die element = ElementOf(type);
    KernelParameter field = DescribeValue(element);
    field.bytes = WholeBytesOf(element);
    field.count = field.bytes == 0 ? 0 : WholeBytesOf(type) / field.bytes;
    field.offset = AttributeOf(member, DW_AT_data_member_location).value_or(0);
    if (!IsRecord(element)) {
      if (field.kind == Kind::kUnknown) field.kind = Kind::kInteger;  // As a member's pointer.
      const bool is_complex = field.kind == Kind::kFloat && field.number &&
                              field.number->kind == NumberType::Kind::kComplex;
      field.alignment = is_complex ? field.bytes / 2 : field.bytes;
    }
    field.alignment = std::max<std::size_t>({field.alignment, 1, VectorBytesOf(type),
                                             AttributeOf(member, DW_AT_alignment).value_or(1)});
    return field;
  }

  [[nodiscard]] KernelParameter DescribeBits(Dwarf_Die member, Dwarf_Die type) const {
    const Dwarf_Word bits = AttributeOf(member, DW_AT_bit_size).value_or(0);
    const Dwarf_Word place = AttributeOf(member, DW_AT_data_member_location).value_or(0);
    Dwarf_Word first = AttributeOf(member, DW_AT_data_bit_offset).value_or(8 * place);
    // The older way counts from the highest bit of the integer that holds the field.
    if (const std::optional<Dwarf_Word> above = AttributeOf(member, DW_AT_bit_offset)) {
      first += 8 * AttributeOf(member, DW_AT_byte_size).value_or(BytesOf(type)) - *above - bits;
    }
    return {
        .kind = Kind::kBits, .bytes = 1, .offset = first / 8, .count = (first % 8 + bits + 7) / 8};
  }

  // What the Itanium C++ ABI calls non-trivial for the purposes of calls. Clang says so itself.
  [[nodiscard]] bool GoesByAddress(Dwarf_Die type) const {
    if (!IsRecord(type)) return false;
    if (const auto told = AttributeOf(type, DW_AT_calling_convention)) {
      return *told == DW_CC_pass_by_reference;
    }
    const std::string name = NameOf(type);
    bool has_copy = false;
    bool loses_implicit_copy = false;
    for (Dwarf_Die& child : Children(type)) {
      if (AttributeOf(child, DW_AT_virtuality).value_or(0) != 0) return true;
      if (dw_.dwarf_tag(&child) != DW_TAG_subprogram || Has(child, DW_AT_artificial)) continue;
      const std::string function = NameOf(child);
      const std::optional<int> takes = OwnReferenceTakenBy(child, type, /*before_others=*/false);
      const bool copies = takes && function == name.substr(0, name.find('<'));
      const bool is_deleted = Has(child, DW_AT_deleted);
      if ((copies || function.starts_with('~')) && !is_deleted &&
          AttributeOf(child, DW_AT_defaulted).value_or(0) != DW_DEFAULTED_in_class) {
        return true;
      }
      has_copy |= copies && !is_deleted;
      loses_implicit_copy |=
          copies || (function == "operator=" && takes == DW_TAG_rvalue_reference_type);
    }
    return (loses_implicit_copy && !has_copy) ||
           std::ranges::any_of(MembersOf(type), [&](const Member& member) {
             return GoesByAddress(ElementOf(member.type));
           });
  }

  // The tag of a member function's first parameter, if that is a reference to its class, and is the
  // only one or else comes `before_others`.
  [[nodiscard]] std::optional<int> OwnReferenceTakenBy(Dwarf_Die function, Dwarf_Die own,
                                                       bool before_others) const {
    std::vector<Dwarf_Die> parameters = Children(function);
    std::erase_if(parameters, [&](Dwarf_Die each) {
      return dw_.dwarf_tag(&each) != DW_TAG_formal_parameter || Has(each, DW_AT_artificial);
    });
    if (before_others ? parameters.size() < 2 : parameters.size() != 1) return std::nullopt;
    std::optional<Dwarf_Die> type = TypeOf(parameters[0]);
    if (!type || !IsReference(*type)) return std::nullopt;
    const std::optional<Dwarf_Die> target = TypeOf(*type);
    if (!target || target->addr != own.addr) return std::nullopt;
    return dw_.dwarf_tag(&*type);
  }

  [[nodiscard]] bool NeedsSpecialRegister(Dwarf_Die type) const {
    const Dwarf_Die element = ElementOf(type);
    const std::optional<NumberType> number = NumberOf(element);
    if (VectorBytesOf(type) != 0) return true;
    if (number) return !number->is_integer() && number->part().bytes == kWideBytes;
    return std::ranges::any_of(MembersOf(element), [&](const Member& member) {
      return NeedsSpecialRegister(member.type);
    });
  }

  struct Member {
    Dwarf_Die die;
    Dwarf_Die type;
  };

  // With the base classes, and without what is static.
  [[nodiscard]] std::vector<Member> MembersOf(Dwarf_Die record) const {
    std::vector<Member> members;
    for (Dwarf_Die& child : Children(record)) {
      const int tag = dw_.dwarf_tag(&child);
      if (tag != DW_TAG_member && tag != DW_TAG_inheritance) continue;
      if (Has(child, DW_AT_declaration) || Has(child, DW_AT_virtuality)) continue;
      if (const std::optional<Dwarf_Die> type = TypeOf(child)) members.push_back({child, *type});
    }
    return members;
  }

  // Of an array in any dimensions. Anything else is its own.
  [[nodiscard]] Dwarf_Die ElementOf(Dwarf_Die type) const {
    const auto inner = dw_.dwarf_tag(&type) == DW_TAG_array_type ? TypeOf(type) : std::nullopt;
    return inner ? ElementOf(*inner) : type;
  }

  // 0 unless it is a SIMD vector, or an array of them.
  [[nodiscard]] std::size_t VectorBytesOf(Dwarf_Die type) const {
    if (Has(type, DW_AT_GNU_vector)) return WholeBytesOf(type);
    const auto inner = dw_.dwarf_tag(&type) == DW_TAG_array_type ? TypeOf(type) : std::nullopt;
    return inner ? VectorBytesOf(*inner) : 0;
  }

  [[nodiscard]] bool IsRecord(Dwarf_Die type) const {
    const int tag = dw_.dwarf_tag(&type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
  }

  [[nodiscard]] bool IsReference(Dwarf_Die type) const {
    const int tag = dw_.dwarf_tag(&type);
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
  }

  [[nodiscard]] bool Has(Dwarf_Die die, unsigned attribute) const {
    return dw_.dwarf_hasattr(&die, attribute) != 0;
  }

  // Also of an array or a pointer.
  [[nodiscard]] std::size_t WholeBytesOf(Dwarf_Die type) const {
    Dwarf_Word bytes = 0;
    return dw_.dwarf_aggregate_size(&type, &bytes) == 0 ? bytes : 0;
  }

  [[nodiscard]] std::optional<NumberType> NumberOf(Dwarf_Die type) const {
    using Number = NumberType::Kind;
    if (dw_.dwarf_tag(&type) != DW_TAG_base_type) return std::nullopt;
    const std::optional<Dwarf_Word> encoding = AttributeOf(type, DW_AT_encoding);
    Number kind = encoding == DW_ATE_complex_float ? Number::kComplex : Number::kSigned;
    if (encoding == DW_ATE_float) {
      kind = NameOf(type) == "__bf16" ? Number::kBfloat : Number::kFloat;
    }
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
  bool is_gcc_;
};

}  // namespace

void ReadDwarfSignatures(const std::filesystem::path& library, bool is_gcc,
                         std::span<KernelInfo> kernels) {
  static const std::optional<LibdwApi> kLibdw = LoadLibdw();
  if (!kLibdw) return;
  const Fd file = OpenFile(library, O_RDONLY);
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(kLibdw->dwarf_begin(file.get(), DWARF_C_READ),
                                                      kLibdw->dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf &&
         kLibdw->dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    SignatureReader(*kLibdw, is_gcc).ReadUnit(root, kernels);
  }
}

}  // namespace tunefleet::agent
