#include "client/formats/field.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "client/formats/job_keys.h"
#include "client/formats/scalars.h"
#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/expr/expression.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/wire/durations.h"

namespace tunefleet::formats {
namespace {

// YAML reads an unquoted `{threads}` as a map with one key and no value.
bool IsBarePlaceholder(const Node& node) {
  return node.kind == Node::Kind::kMap && node.children.size() == 2 &&
         node.children[1]->kind == Node::Kind::kPlain && node.children[1]->text.empty() &&
         IsExpressionName(node.children[0]->text);
}

}  // namespace

bool Field::is_null() const { return is_plain() && IsNullText(node_->text); }

void Field::Refuse(std::string_view cause) const {
  throw LineError(line_, path_.empty() ? std::string(cause) : fmt::format("{}: {}", path_, cause));
}

void Field::RefuseAsNot(std::string_view what) const {
  if (is_null()) Refuse(fmt::format("expected {}, but it has no value", what));
  const std::string found = is_scalar() ? job_checks::Quoted(node_->text)
                            : is_list() ? "a list"
                                        : "a map";
  Refuse(fmt::format("expected {}, not {}", what, found));
}

Field Field::Child(const Node& node, std::string path, int line) const {
  Field child(node, *lines_);
  child.path_ = std::move(path);
  child.line_ = line;
  return child;
}

Field Field::EntryAt(std::size_t index) const {
  const Node& key = *node_->children[index];
  const std::string shown = CleanText(key.text, kMaxNameBytes);
  Field entry =
      Child(*node_->children[index + 1], path_.empty() ? shown : path_ + '.' + shown, key.line);
  entry.key_ = key.text;
  entry.StandFor(entry.path_);
  return entry;
}

void Field::RequireSection(std::string_view name) const {
  const Section& section = SectionNamed(name);
  if (!is_map()) {
    RefuseAsNot(
        fmt::format("a map with keys such as `{}` and `{}`", section.keys[0], section.keys[1]));
  }
  for (std::size_t i = 0; i < node_->children.size(); i += 2) {
    const Node& key = *node_->children[i];
    if (std::ranges::count(section.keys, key.text) > 0) continue;
    throw LineError(key.line, DescribeUnknownKey(section, key.text));
  }
}

std::optional<Field> Field::Find(std::string_view key) const {
  if (!is_map()) RefuseAsNot("a map");
  for (std::size_t i = 0; i < node_->children.size(); i += 2) {
    if (node_->children[i]->text != key) continue;
    Field entry = EntryAt(i);
    if (!entry.is_null()) return entry;
  }
  return std::nullopt;
}

Field Field::Get(std::string_view key) const {
  std::optional<Field> entry = Find(key);
  if (entry) return *std::move(entry);
  const std::vector<std::string> wanted = {std::string(key)};
  for (std::size_t i = 0; i < node_->children.size(); i += 2) {
    const std::string& other = node_->children[i]->text;
    const std::string advice = other == key ? "" : DidYouMean(other, wanted);
    // One that was read already is no slip.
    if (advice.empty() || lines_->contains(path_.empty() ? other : path_ + '.' + other)) continue;
    EntryAt(i).Refuse(fmt::format("`{}` is missing{}", key, advice));
  }
  Refuse(fmt::format("`{}` is missing", key));
}

std::vector<Field> Field::Entries() const {
  if (!is_map()) RefuseAsNot("a map of `name: value`");
  job_checks::RequireAtMost(node_->children.size() / 2, kMaxListItems, "names in " + path_, path_);
  std::vector<Field> entries;
  for (std::size_t i = 0; i < node_->children.size(); i += 2) entries.push_back(EntryAt(i));
  return entries;
}

std::vector<Field> Field::Items() const { return Items(kMaxListItems); }

std::vector<Field> Field::Items(std::size_t limit) const {
  if (!is_list()) return {Child(*node_, path_ + "[0]", line_)};
  if (node_->children.size() > limit) {
    Refuse(fmt::format("too many items: {}, and the limit is {}", node_->children.size(), limit));
  }
  std::vector<Field> items;
  items.reserve(node_->children.size());
  for (const Node* item : node_->children) {
    items.push_back(Child(*item, job_checks::ItemField(path_, items.size()), item->line));
    // An item on its list's own line is found through the list.
    if (item->line != line_) items.back().StandFor(items.back().path_);
  }
  return items;
}

std::string Field::AsText() const {
  if (IsBarePlaceholder(*node_)) return '{' + node_->children[0]->text + '}';
  if (is_map()) Refuse("expected text, not a map; if it holds `: ` or braces, quote this");
  if (is_list() || (is_plain() && node_->text.empty())) RefuseAsNot("text");
  return node_->text;
}

std::string Field::AsWord() const {
  std::string word = LowerCase(AsText());
  std::ranges::replace_if(word, [](char c) { return c == '-' || c == ' '; }, '_');
  return word;
}

std::string Field::AsExpression() const {
  if (is_list()) {
    std::vector<std::string> items;
    for (const Field& item : Items(kMaxParameterValues)) items.push_back(item.AsExpression());
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  if (is_map()) Refuse("expected an expression, not a map; if it holds `: `, quote this");
  const std::size_t last = node_->text.find_last_not_of(" \n");
  if (is_null() || last == std::string::npos) RefuseAsNot("an expression");
  if (!is_plain()) return node_->text.substr(0, last + 1);
  // Each spelling of a number gives the same job.
  const Value value = Unquoted("an expression");
  const auto* number = std::get_if<double>(&value);
  if (number != nullptr && !std::isfinite(*number)) return fmt::format("float('{}')", *number);
  return ToText(value);
}

Value Field::Unquoted(std::string_view expected) const {
  if (!is_scalar() || is_null()) RefuseAsNot(expected);
  try {
    return PlainValue(node_->text);
  } catch (const Error& error) {
    Refuse(error.what());
  }
}

Value Field::AsValue() const {
  if (node_->kind == Node::Kind::kQuoted) return node_->text;
  Value value = Unquoted("a number, a boolean or a string");
  if (!std::isfinite(AsNumber(value).value_or(0))) RefuseAsNot("a finite number");
  return value;
}

bool Field::AsBool() const {
  const std::string word = is_scalar() ? LowerCase(node_->text) : "";
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  RefuseAsNot("true or false");
}

double Field::AsDouble() const {
  const Value value = Unquoted("a number");
  const std::optional<double> number = AsNumber(value);
  if (!number || std::holds_alternative<bool>(value)) RefuseAsNot("a number");
  return *number;
}

std::int64_t Field::AsInteger() const {
  const Value value = Unquoted("a whole number");
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr || *number != std::floor(*number) || std::abs(*number) >= 0x1p63) {
    RefuseAsNot("a whole number");
  }
  return static_cast<std::int64_t>(*number);
}

std::int32_t Field::AsInt32() const {
  const std::int64_t integer = AsInteger();
  if (!std::in_range<std::int32_t>(integer)) RefuseAsNot("a number that fits 32 bits");
  return static_cast<std::int32_t>(integer);
}

std::uint64_t Field::AsSeed() const {
  const std::string& text = node_->text;
  std::uint64_t seed = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error == std::errc{} && stop == text.data() + text.size()) return seed;
  const std::int64_t integer = AsInteger();
  if (integer < 0) RefuseAsNot("a whole number of at least 0");
  return static_cast<std::uint64_t>(integer);
}

google::protobuf::Duration Field::AsDuration() const {
  const auto time = DurationFromText(node_->text);
  if (!time) RefuseAsNot("a time such as 500ms, 5s, 10m or 1h30m");
  return ToProto(*time);
}

int Field::AsEnumNumber(const google::protobuf::EnumDescriptor& type) const {
  const std::vector<std::string> words = WordsOf(type);
  const std::string choices = fmt::format("one of {}", fmt::join(words, ", "));
  if (!is_scalar()) RefuseAsNot(choices);
  if (const std::optional<int> number = NumberFor(type, AsWord())) return *number;
  Refuse(fmt::format("expected {}, not {}{}", choices, job_checks::Quoted(node_->text),
                     DidYouMean(AsWord(), words)));
}

}  // namespace tunefleet::formats
