#include "agent/compilers/host/unnamed_bits.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

namespace tunefleet::agent {
namespace {

// Each byte of `layout` is left as it is, or becomes 'f' for a float or 'i' for anything else.
void MarkBytes(const KernelParameter& record, std::size_t start, std::string& layout) {
  for (const KernelParameter& field : record.fields) {
    for (std::size_t at = 0; at < field.count * field.bytes; ++at) {
      const std::size_t place = start + field.offset + at;
      if (field.kind == KernelParameter::Kind::kUnknown) {
        if (at % field.bytes == 0) MarkBytes(field, place, layout);
      } else if (place < layout.size() && layout[place] != 'i') {
        layout[place] = field.kind == KernelParameter::Kind::kFloat ? 'f' : 'i';
      }
    }
  }
}

// Words and signs, without comments, up to the end of the first braces.
std::vector<std::string_view> TokensOfDefinition(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string_view> tokens;
  for (int depth = 0; !text.empty();) {
    std::size_t size = text.starts_with("::") ? 2 : 1;
    if (text.starts_with("//")) {
      size = text.find('\n');
    } else if (text.starts_with("/*")) {
      size = std::min(text.find("*/", 2), text.size()) + 2;
    } else if (std::isspace(static_cast<unsigned char>(text.front())) == 0) {
      if (is_letter(text.front())) size = std::ranges::find_if_not(text, is_letter) - text.begin();
      if (text.front() == '{') ++depth;
      if (depth > 0) tokens.push_back(text.substr(0, size));
      if (text.front() == '}' && --depth <= 0) break;
    }
    text.remove_prefix(std::min(size, text.size()));
  }
  return tokens;
}

}  // namespace

bool HasRoomForUnnamedBits(const KernelParameter& record) {
  std::string layout(record.bytes, ' ');
  MarkBytes(record, 0, layout);
  for (std::size_t at = 0; at < layout.size(); at += sizeof(double)) {
    const std::string word = layout.substr(at, sizeof(double));
    if (word.find('i') == std::string::npos && word.find(' ') != std::string::npos) return true;
  }
  return false;
}

bool HasUnexplainedPadding(const KernelParameter& record) {
  std::size_t end = 0;
  for (const KernelParameter& field : record.fields) {
    if (field.offset >= end + field.alignment || HasUnexplainedPadding(field)) return true;
    end = std::max(end, field.offset + field.count * field.bytes);
  }
  return end > 0 && record.bytes >= end + record.alignment;
}

bool DeclaresUnnamedBits(std::string_view source, std::size_t line) {
  for (; line > 1; --line) source.remove_prefix(source.find('\n') + 1);
  const std::vector<std::string_view> tokens = TokensOfDefinition(source);
  const auto is_one_of = [&](std::size_t index, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, tokens[index]) > 0;
  };
  for (std::size_t at = 2; at < tokens.size(); ++at) {
    if (tokens[at] != ":" || is_one_of(at - 1, {"public", "protected", "private", "default", ")"}))
      continue;
    // What comes before the colon is a type, rather than a name that follows one.
    if (is_one_of(at - 1, {",", "char", "short", "int", "long", "signed", "unsigned"}) ||
        is_one_of(at - 2, {";", "{", "}", ":", "::", "const", "volatile"})) {
      return true;
    }
  }
  return false;
}

}  // namespace tunefleet::agent
