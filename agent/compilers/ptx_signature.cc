#include "agent/compilers/ptx_signature.h"

#include <fmt/core.h>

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

}  // namespace

std::optional<std::vector<KernelParameter>> ReadPtxSignature(std::string_view ptx,
                                                             std::string_view symbol) {
  const std::string_view rest = TextAfter(ptx, fmt::format(".entry {}(", symbol));
  if (rest.empty()) return std::nullopt;
  std::vector<KernelParameter> parameters;
  for (const std::string_view line : SplitLines(rest.substr(0, rest.find(')')))) {
    if (Mentions(line, ".param ")) parameters.push_back(PtxParameter(TextAfter(line, ".param ")));
  }
  return parameters;
}

}  // namespace tunefleet::agent
