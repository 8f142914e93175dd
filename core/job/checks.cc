#include "core/job/checks.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/expr/expression.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::job_checks {

std::string Quoted(std::string_view text) {
  constexpr std::size_t kMostBytes = 200;
  std::string shown = CleanText(text, kMostBytes);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  return '"' + shown + '"';
}

std::string ItemField(std::string_view list, std::size_t index) {
  return fmt::format("{}[{}]", list, index);
}

void RefuseUnknown(std::string_view noun, std::string_view name, std::span<const std::string> known,
                   const std::string& field) {
  constexpr std::size_t kMostListed = 12;
  std::string hint = DidYouMean(name, known);
  if (hint.empty() && known.size() <= kMostListed) {
    for (const std::string& choice : known) {
      hint += (hint.empty() ? "; expected one of: " : ", ") + choice;
    }
  }
  throw BadInput(fmt::format("unknown {} {}{}", noun, Quoted(name), hint), field);
}

void RequireAtMost(std::size_t count, std::size_t limit, std::string_view things,
                   const std::string& field) {
  if (count <= limit) return;
  throw BadInput(fmt::format("too many {}: {}, and the limit is {}", things, count, limit), field);
}

void RequireLine(std::string_view text, const std::string& field) {
  RequireAtMost(text.size(), kMaxTextBytes, "bytes in " + field, field);
  if (!IsCleanText(text)) throw BadInput(Quoted(text) + " must be UTF-8 without NUL", field);
  if (text.find_first_of("\r\n") != std::string_view::npos) {
    throw BadInput(Quoted(text) + " must not hold a line break", field);
  }
}

void RequireName(std::string_view name, const std::string& field) {
  RequireAtMost(name.size(), kMaxNameBytes, "bytes in a name", field);
  if (IsExpressionName(name)) return;
  throw BadInput(Quoted(name) +
                     " cannot be a name: use letters, digits and underscores, with no digit first "
                     "and no keyword such as \"in\"",
                 field);
}

void RequireTreePath(std::string_view path, const std::string& field) {
  RequireLine(path, field);
  const std::string fenced = fmt::format("/{}/", path);
  for (const std::string_view bad : {"//", "/./", "/../"}) {
    if (fenced.find(bad) == std::string::npos) continue;
    throw BadInput(
        fmt::format(R"(the path {} must be relative, with no part that is empty, "." or "..")",
                    Quoted(path)),
        field);
  }
}

void RequirePassable(const Value& value, const std::string& field) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return;
  RequireLine(*text, field);
  const std::size_t last = text->find_last_not_of(" \t");
  if (last != std::string::npos && (*text)[last] == '\\') {
    throw BadInput(Quoted(*text) + " must not end in a backslash, which joins two lines", field);
  }
}

Value PassableValue(const v1::Value& value, const std::string& field) {
  Value converted;
  try {
    converted = FromProto(value);
  } catch (const Error& error) {
    throw BadInput(error.what(), field);
  }
  RequirePassable(converted, field);
  return converted;
}

void RequireTolerance(double tolerance, const std::string& field) {
  if (std::isfinite(tolerance) && tolerance >= 0) return;
  throw BadInput(fmt::format("a tolerance must be finite and at least 0, not {}", tolerance),
                 field);
}

void RequireKnownNumber(const google::protobuf::EnumDescriptor& type, int number,
                        const std::string& field) {
  if (type.FindValueByNumber(number) != nullptr) return;
  throw BadInput(fmt::format("{} is no value of {} in this release", number, type.name()), field);
}

}  // namespace tunefleet::job_checks
