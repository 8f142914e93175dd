#include "client/exports/header_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "core/identity/placeholders.h"
#include "core/wire/values.h"

namespace tunefleet::client {

const v1::Evidence* FindEvidenceInArchitecture(const BestSet& set, const v1::Best& best,
                                               const Values& workload, const TargetTest& is_meant) {
  const v1::Target& own = best.target();
  for (const v1::KernelRules& rules : set.rules) {
    for (const v1::Evidence& each : rules.evidence()) {
      const auto is_elsewhere = [&](const v1::Best& other) {
        return other.target().device() == each.device() &&
               other.target().architecture() != own.architecture();
      };
      if (FromProto(each.config()) == FromProto(best.config()) &&
          FromProto(each.workload()) == workload &&
          (each.device() != own.device() || each.toolkit() != own.toolkit()) &&
          (!is_meant || is_meant(each.device(), each.toolkit())) &&
          std::ranges::none_of(set.bests, is_elsewhere)) {
        return &each;
      }
    }
  }
  return nullptr;
}

std::string AsIdentifier(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return text;
}

std::string AsComment(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~' || c == '*' || c == '?' || c == '\\'; }, '_');
  return fmt::format("/* {} */", text);
}

std::string AsStringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal +=
        is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

std::string AsLiteral(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return AsStringLiteral(*text);
  const bool is_lowest = value == Value(std::numeric_limits<std::int64_t>::min());
  return is_lowest ? "(-9223372036854775807 - 1)" : ToCodeText(value);
}

}  // namespace tunefleet::client
