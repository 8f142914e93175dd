#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "client/formats/document.h"

struct yaml_parser_s;  // NOLINT(readability-identifier-naming): libyaml's.

namespace tunefleet::formats {

struct YamlEvent {
  enum class Kind : std::uint8_t { kDocument, kPlain, kQuoted, kAlias, kList, kMap, kClose, kEnd };

  Kind kind = Kind::kEnd;
  int line = 1;
  std::string text = {};    // A scalar's, or the anchor that an alias names.
  std::string anchor = {};  // The one that it defines.
  bool is_flow = false;     // A list or map in brackets.
  std::size_t start = 0;    // Positions in the text, in characters.
  std::size_t end = 0;
};

// A tab that YAML 1.2 allows where it stands, but libyaml does not. A space in its place is read
// the same.
struct HarmlessTab {
  std::size_t offset = 0;
};

// libyaml's events, with its errors put into users' words. Throws LineError or HarmlessTab.
class YamlEvents {
 public:
  explicit YamlEvents(std::string_view text);  // Refers to `text`.

  // The reference is valid until that event is taken. After the last, all are kEnd.
  [[nodiscard]] const YamlEvent& Peek(std::size_t ahead);
  YamlEvent Take();

 private:
  struct Free {
    void operator()(yaml_parser_s* parser) const;
  };

  void ReadOne();
  [[noreturn]] void Refuse() const;

  std::string_view text_;
  std::unique_ptr<yaml_parser_s, Free> parser_;
  std::deque<YamlEvent> ahead_;
};

}  // namespace tunefleet::formats
