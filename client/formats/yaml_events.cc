#include "client/formats/yaml_events.h"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "core/base/text.h"
#include "core/job/checks.h"

namespace tunefleet::formats {
namespace {

int LineOfMark(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

std::string YamlText(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// libyaml counts characters.
std::size_t ByteOffsetOf(const yaml_mark_t& mark, std::string_view text) {
  std::size_t characters = 0;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    const bool starts_character = (static_cast<unsigned char>(text[offset]) & 0xC0) != 0x80;
    if (starts_character && characters++ == mark.index) return offset;
  }
  return text.size();
}

// `!use_shared` is meant as an expression, and YAML would drop it as a tag.
void RequireTag(const yaml_char_t* tag, std::string_view allowed, int line) {
  if (tag == nullptr || YamlText(tag) == allowed) return;
  throw LineError(line, fmt::format("the YAML tag {} means nothing here; quote this value, and in "
                                    "an expression write `not` for `!`",
                                    job_checks::Quoted(YamlText(tag))));
}

void ConvertScalar(const yaml_event_t& raw, YamlEvent& event) {
  const auto& scalar = raw.data.scalar;
  RequireTag(scalar.tag, YAML_STR_TAG, event.line);
  const bool is_plain = scalar.style == YAML_PLAIN_SCALAR_STYLE && scalar.tag == nullptr;
  event.kind = is_plain ? YamlEvent::Kind::kPlain : YamlEvent::Kind::kQuoted;
  event.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
  event.anchor = YamlText(scalar.anchor);
  if (!IsCleanText(event.text)) throw LineError(event.line, "a string must not hold NUL");
}

// Nothing for an event that says nothing about the tree.
std::optional<YamlEvent> ConvertEvent(const yaml_event_t& raw) {
  YamlEvent event = {
      .line = LineOfMark(raw.start_mark), .start = raw.start_mark.index, .end = raw.end_mark.index};
  switch (raw.type) {
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_END_EVENT:
      return std::nullopt;
    case YAML_NO_EVENT:
    case YAML_STREAM_END_EVENT:
      break;
    case YAML_DOCUMENT_START_EVENT:
      event.kind = YamlEvent::Kind::kDocument;
      break;
    case YAML_SCALAR_EVENT:
      ConvertScalar(raw, event);
      break;
    case YAML_ALIAS_EVENT:
      event.kind = YamlEvent::Kind::kAlias;
      event.text = YamlText(raw.data.alias.anchor);
      break;
    case YAML_SEQUENCE_START_EVENT:
      RequireTag(raw.data.sequence_start.tag, YAML_SEQ_TAG, event.line);
      event.kind = YamlEvent::Kind::kList;
      event.anchor = YamlText(raw.data.sequence_start.anchor);
      event.is_flow = raw.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
      break;
    case YAML_MAPPING_START_EVENT:
      RequireTag(raw.data.mapping_start.tag, YAML_MAP_TAG, event.line);
      event.kind = YamlEvent::Kind::kMap;
      event.anchor = YamlText(raw.data.mapping_start.anchor);
      event.is_flow = raw.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
      break;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      event.kind = YamlEvent::Kind::kClose;
      break;
  }
  return event;
}

// `before` and `after` are the line's text on either side of the fault.
std::string AdviceForSyntax(std::string_view context, std::string_view before,
                            std::string_view after) {
  const bool starts_line = before.find_first_not_of(' ') == std::string_view::npos;
  const bool is_in_brackets = context.find("flow") != std::string_view::npos;
  if (context.ends_with("quoted scalar")) {
    return "a backslash is an escape in double quotes, so use single quotes";
  }
  if (is_in_brackets && (starts_line || after.starts_with(':'))) {
    return "is a comma or a closing bracket missing?";
  }
  if (starts_line) return "check this line's indentation";
  if (after.starts_with(':')) return "check this line's indentation, or quote this value";
  return "if the value holds brackets, braces or quotes, or starts with a sign, quote this value";
}

}  // namespace

void YamlEvents::Free::operator()(yaml_parser_s* parser) const {
  yaml_parser_delete(parser);
  delete parser;
}

YamlEvents::YamlEvents(std::string_view text) : text_(text), parser_(new yaml_parser_t{}) {
  if (yaml_parser_initialize(parser_.get()) == 0) throw std::bad_alloc();
  yaml_parser_set_encoding(parser_.get(), YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(parser_.get(), reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
}

const YamlEvent& YamlEvents::Peek(std::size_t ahead) {
  while (ahead_.size() <= ahead) ReadOne();
  return ahead_[ahead];
}

YamlEvent YamlEvents::Take() {
  (void)Peek(0);
  YamlEvent event = std::move(ahead_.front());
  ahead_.pop_front();
  return event;
}

void YamlEvents::ReadOne() {
  yaml_event_t raw;
  if (yaml_parser_parse(parser_.get(), &raw) == 0) Refuse();
  const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> owner(&raw, yaml_event_delete);
  if (auto event = ConvertEvent(raw)) ahead_.push_back(*std::move(event));
}

void YamlEvents::Refuse() const {
  const yaml_parser_t& parser = *parser_;
  if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
  const std::string_view problem = parser.problem;
  const std::string_view context = parser.context == nullptr ? "" : parser.context;
  if (parser.error == YAML_READER_ERROR) {
    const auto breaks = std::ranges::count(text_.substr(0, parser.problem_offset), '\n');
    throw LineError(static_cast<int>(breaks) + 1, fmt::format("this is not text: {}", problem));
  }

  const std::size_t offset = ByteOffsetOf(parser.problem_mark, text_);
  std::string_view before = text_.substr(0, offset);
  before.remove_prefix(before.rfind('\n') + 1);
  const std::string_view after = text_.substr(offset, text_.find('\n', offset) - offset);
  const int line = LineOfMark(parser.problem_mark);
  const int context_line = context.empty() ? line : LineOfMark(parser.context_mark);

  if (after.starts_with('\t')) {
    const std::size_t next = after.find_first_not_of(" \t");
    const bool is_comment = next != std::string_view::npos && after[next] == '#' &&
                            context.find("block scalar") == std::string_view::npos;
    if (next == std::string_view::npos || is_comment || before.ends_with('-')) {
      throw HarmlessTab{offset};
    }
    throw LineError(line, "this line is indented with a tab, which YAML forbids; use spaces");
  }
  if (context.ends_with("simple key")) {
    throw LineError(context_line, "expected `key: value`, with a space after the colon");
  }
  if (offset == text_.size()) {
    throw LineError(std::min(line, context_line),
                    context.find("quoted") == std::string_view::npos
                        ? "the file ends before this is complete; is a closing bracket missing?"
                        : "the quote that opens on this line is never closed");
  }
  const bool is_in_brackets = context.find("flow") != std::string_view::npos;
  const std::string opening = is_in_brackets && context_line != line
                                  ? fmt::format(" in the brackets opened on line {}", context_line)
                                  : "";
  throw LineError(line, fmt::format("this is not valid YAML: {}{}; {}", problem, opening,
                                    AdviceForSyntax(context, before, after)));
}

}  // namespace tunefleet::formats
