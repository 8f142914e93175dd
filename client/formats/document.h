#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

// The tree that YAML and JSON both become, with the line of everything in it.
namespace tunefleet::formats {

// Bad input at a known line, counted from 1.
class LineError : public Error {
 public:
  LineError(int line, const std::string& message)
      : Error(Code::kInvalidArgument, message), line_(line) {}

  [[nodiscard]] int line() const { return line_; }

 private:
  int line_;
};

struct Node {
  enum class Kind : std::uint8_t {
    kPlain,   // Unquoted, so it may be a number, a boolean or null.
    kQuoted,  // Always a string.
    kList,
    kMap,
  };

  [[nodiscard]] bool is_scalar() const { return kind == Kind::kPlain || kind == Kind::kQuoted; }

  Kind kind = Kind::kPlain;
  int line = 1;
  std::string text = {};
  // A list's items, or a map's keys and values in turn. Keys are distinct scalars.
  std::vector<const Node*> children = {};

  // With every alias written out.
  int height = 0;
  std::size_t expanded_bytes = 0;
};

inline constexpr int kMaxDocumentDepth = 32;
inline constexpr std::size_t kMaxExpandedBytes = std::size_t{64} << 20;

// Owns nodes, which may be shared but form no cycle. A parser builds it from the top down. All that
// builds throws LineError: for a repeated key, or past the limits above.
class Document {
 public:
  Document() = default;
  Document(Document&&) noexcept = default;
  Document& operator=(Document&&) noexcept = default;

  // Null for a file with nothing in it.
  [[nodiscard]] const Node* root() const { return root_; }

  // These add to the innermost open list or map.
  const Node* AddScalar(Node::Kind kind, std::string text, int line);
  void AddAlias(const Node* node, int line);
  void Open(Node::Kind kind, int line);
  // Applies a map's `<<` keys.
  const Node* Close();

 private:
  void Attach(const Node* node, int line);
  void Charge(std::size_t bytes, int line);

  std::deque<Node> nodes_;
  std::vector<Node*> open_;
  const Node* root_ = nullptr;
  std::size_t expanded_bytes_ = 0;
};

// These take what DecodeText gives, and throw LineError.
[[nodiscard]] Document ParseYaml(std::string text);
[[nodiscard]] Document ParseJson(std::string_view text);  // Takes // and /* comments too.

}  // namespace tunefleet::formats
