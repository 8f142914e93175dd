#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "client/formats/document.h"
#include "client/formats/yaml_events.h"
#include "core/job/checks.h"

namespace tunefleet::formats {
namespace {

constexpr std::size_t kMostPiecesRejoined = 128;
constexpr std::size_t kMostBytesReadAgain = std::size_t{32} << 20;

std::ptrdiff_t OpenedIn(std::string_view text, std::string_view brackets) {
  return std::ranges::count(text, brackets[0]) - std::ranges::count(text, brackets[1]);
}

class YamlReader {
 public:
  explicit YamlReader(std::string_view text) : events_(text) {}

  Document Read() && {
    for (YamlEvent event = events_.Take(); event.kind != Kind::kEnd; event = events_.Take()) {
      Add(std::move(event));
    }
    return std::move(document_);
  }

 private:
  using Kind = YamlEvent::Kind;

  struct Collection {
    bool is_map = false;
    bool is_flow = false;
    std::string anchor;
    std::size_t children = 0;
  };

  void Add(YamlEvent event) {
    switch (event.kind) {
      case Kind::kDocument:
        return StartDocument(event.line);
      case Kind::kList:
      case Kind::kMap:
        document_.Open(event.kind == Kind::kMap ? Node::Kind::kMap : Node::Kind::kList, event.line);
        open_.push_back({event.kind == Kind::kMap, event.is_flow, std::move(event.anchor), 0});
        return;
      case Kind::kClose:
        event.anchor = std::move(open_.back().anchor);
        open_.pop_back();
        return Finish(document_.Close(), event.anchor);
      case Kind::kAlias:
        return AddAlias(event);
      case Kind::kPlain:
        Rejoin(event);
        return Finish(document_.AddScalar(Node::Kind::kPlain, std::move(event.text), event.line),
                      event.anchor);
      case Kind::kQuoted:
        return Finish(document_.AddScalar(Node::Kind::kQuoted, std::move(event.text), event.line),
                      event.anchor);
      case Kind::kEnd:
        return;
    }
  }

  void StartDocument(int line) {
    if (events_.Peek(0).kind == Kind::kPlain && events_.Peek(0).text.empty()) {
      events_.Take();  // A stray `---`.
    } else if (document_.root() != nullptr) {
      throw LineError(line, "a second YAML document starts here, but a file holds one job");
    }
  }

  void AddAlias(const YamlEvent& event) {
    const auto found = anchors_.find(event.text);
    if (found == anchors_.end()) {
      throw LineError(event.line,
                      fmt::format("{} names no anchor above it; if it is a pattern, quote this",
                                  job_checks::Quoted('*' + event.text)));
    }
    document_.AddAlias(found->second, event.line);
    Finish(found->second, "");
  }

  void Finish(const Node* node, const std::string& anchor) {
    if (!anchor.empty()) anchors_[anchor] = node;
    if (!open_.empty()) ++open_.back().children;
  }

  // In brackets YAML cuts `min(n, 4)` and `scale<T, 4>` at the comma. In a list the later pieces
  // are items, and in a map they are keys without values.
  void Rejoin(YamlEvent& first) {
    if (open_.empty() || !open_.back().is_flow) return;
    const bool is_map = open_.back().is_map;
    if (is_map && open_.back().children % 2 == 0) return;
    if (!is_map) RejoinToolOption(first);
    const std::size_t stride = is_map ? 2 : 1;
    for (std::size_t left = CountLaterPieces(first.text, stride); left > 0; --left) {
      const YamlEvent piece = events_.Take();
      first.text += (piece.start == first.end + 1 ? "," : ", ") + piece.text;
      first.end = piece.end;
      if (is_map) events_.Take();
    }
  }

  // `-Wl,-rpath,/opt/lib` is one option.
  void RejoinToolOption(YamlEvent& first) {
    if (first.text != "-Wl" && first.text != "-Wp" && first.text != "-Wa") return;
    while (events_.Peek(0).kind == Kind::kPlain && events_.Peek(0).start == first.end + 1) {
      const YamlEvent piece = events_.Take();
      first.text += ',' + piece.text;
      first.end = piece.end;
    }
  }

  // Zero unless they close all that `first` leaves open.
  std::size_t CountLaterPieces(std::string_view first, std::size_t stride) {
    const bool is_call = OpenedIn(first, "()") > 0;
    const std::string_view brackets = is_call ? "()" : "<>";
    std::ptrdiff_t depth = OpenedIn(first, brackets);
    for (std::size_t count = 0; depth > 0 && count < kMostPiecesRejoined; ++count) {
      const YamlEvent& piece = events_.Peek(count * stride);
      if (piece.kind != Kind::kPlain) return 0;
      if (stride == 2) {
        const YamlEvent& value = events_.Peek(count * stride + 1);
        if (value.kind != Kind::kPlain || !value.text.empty()) return 0;
      }
      depth += OpenedIn(piece.text, brackets);
      // `[a < b, c > d]` is two comparisons, but no expression ends in ">".
      if (depth == 0 && (is_call || piece.text.ends_with('>'))) return count + 1;
    }
    return 0;
  }

  YamlEvents events_;
  Document document_;
  std::vector<Collection> open_;
  std::map<std::string, const Node*> anchors_;
};

}  // namespace

Document ParseYaml(std::string text) {
  for (std::size_t bytes_read = 0;; bytes_read += text.size()) {
    try {
      return YamlReader(text).Read();
    } catch (const HarmlessTab& tab) {
      if (bytes_read > kMostBytesReadAgain) {
        const auto breaks = std::ranges::count(std::string_view(text).substr(0, tab.offset), '\n');
        throw LineError(static_cast<int>(breaks) + 1, "this line starts with a tab; use spaces");
      }
      for (std::size_t i = tab.offset; text[i] == '\t' || text[i] == ' '; ++i) text[i] = ' ';
    }
  }
}

}  // namespace tunefleet::formats
