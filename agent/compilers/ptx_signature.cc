#include "agent/compilers/ptx_signature.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "agent/inputs/lines.h"

namespace tunefleet::agent {
namespace {

// From ".u64 .ptr .align 1 k_param_0", ".f32 k_param_1" or, for a class, ".align 8 .b8 name[16]".
KernelParameter PtxParameter(std::string_view text) {
  using Kind = KernelParameter::Kind;
  if (Mentions(text, ".ptr ")) return {.kind = Kind::kPointer};
  if (text.starts_with(".align ")) text = TextAfter(text.substr(1), " .");
  if (text.starts_with('.')) text.remove_prefix(1);
  if (text.empty()) return {};
  KernelParameter parameter{.bytes = static_cast<std::size_t>(LeadingNumber(text.substr(1))) / 8};
  if (Mentions(text, "[")) {
    parameter.bytes *= LeadingNumber(TextAfter(text, "["));
  } else if (text.starts_with('f')) {
    parameter.kind = Kind::kFloat;
  } else if (text.starts_with('u') || text.starts_with('s')) {
    parameter.kind = parameter.bytes == 8 ? Kind::kIntegerOrPointer : Kind::kInteger;
  }
  return parameter;
}

// The parameters' types in a mangled name. None for extern "C".
std::vector<std::string> DemangledTypes(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return {};
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string_view text = demangled ? demangled.get() : "";
  if (!text.ends_with(')')) return {};
  // From the end, since a template's arguments before them may hold anything.
  std::vector<std::string> types;
  int depth = 0;
  for (std::size_t end = text.size() - 1, at = end; at-- > 0 && depth >= 0;) {
    if (text[at] == ')' || text[at] == '>') ++depth;
    if (text[at] == '(' || text[at] == '<') --depth;
    if (depth > 0 || (depth == 0 && text[at] != ',')) continue;
    types.emplace(types.begin(), Trimmed(text.substr(at + 1, end - at - 1)));
    end = at;
  }
  return types;
}

std::string_view Unqualified(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    if (type.ends_with(qualifier))
      return Unqualified(type.substr(0, type.size() - qualifier.size()));
  }
  return type;
}

void AddDeclaredType(const std::string& declared, KernelParameter& parameter) {
  using Kind = KernelParameter::Kind;
  parameter.type_name = declared;
  const std::string_view type = Unqualified(declared);
  const bool is_pointer = type.ends_with('*') || type.ends_with('&');
  const std::string_view name = Unqualified(type.substr(0, type.size() - (is_pointer ? 1 : 0)));
  const std::optional<NamedType> named = TypeNamed(name);
  // Kernels copy anything in wide pieces through a float4*.
  if (named && (!is_pointer || named->lanes == 1)) parameter.number = named->number;
  if (is_pointer) {
    parameter.kind = name == "CUtensorMap_st" ? Kind::kTensorMapPointer : Kind::kPointer;
    parameter.bytes = 0;
  } else if (named && parameter.kind == Kind::kUnknown) {
    parameter.kind = Kind::kValue;
  } else if (name == "long" || name == "long long") {
    parameter.kind = Kind::kInteger;  // An unsigned one may be a CUdeviceptr.
  }
}

}  // namespace

std::optional<std::string> AddPtxKernel(std::string_view ptx, const std::string& entry,
                                        const std::string& symbol,
                                        std::vector<KernelInfo>& kernels) {
  const std::string_view rest = TextAfter(ptx, fmt::format(".entry {}(", symbol));
  if (rest.empty())
    return fmt::format("the entry \"{}\" is no __global__ function with a body", entry);
  std::vector<KernelParameter> parameters;
  for (const std::string_view line : SplitLines(rest.substr(0, rest.find(')')))) {
    if (Mentions(line, ".param ")) parameters.push_back(PtxParameter(TextAfter(line, ".param ")));
  }
  const std::vector<std::string> types = DemangledTypes(symbol);
  for (std::size_t i = 0; types.size() == parameters.size() && i < types.size(); ++i) {
    AddDeclaredType(types[i], parameters[i]);
  }
  kernels.push_back({.entry = entry, .symbol = symbol, .parameters = std::move(parameters)});
  return std::nullopt;
}

}  // namespace tunefleet::agent
