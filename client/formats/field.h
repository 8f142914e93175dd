#pragma once

#include <google/protobuf/duration.pb.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/formats/document.h"
#include "core/base/value.h"
#include "core/wire/words.h"

namespace tunefleet::formats {

using FieldLines = std::map<std::string, int, std::less<>>;

// A place in a document, read as what the job expects there. Each reader throws LineError if it
// holds something else. It refers to the document, and notes in `lines` each place that it visits.
class Field {
 public:
  Field(const Node& root, FieldLines& lines) : node_(&root), lines_(&lines), line_(root.line) {}

  [[nodiscard]] const std::string& path() const { return path_; }  // "arguments[0].size"
  [[nodiscard]] const std::string& key() const { return key_; }    // "size"
  [[nodiscard]] int line() const { return line_; }

  [[nodiscard]] bool is_map() const { return node_->kind == Node::Kind::kMap; }
  [[nodiscard]] bool is_list() const { return node_->kind == Node::Kind::kList; }
  [[nodiscard]] bool is_scalar() const { return node_->is_scalar(); }
  [[nodiscard]] bool is_plain() const { return node_->kind == Node::Kind::kPlain; }
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_blank() const { return is_plain() && node_->text.empty(); }

  // "PATH: CAUSE"
  [[noreturn]] void Refuse(std::string_view cause) const;
  // "PATH: expected WHAT, not ..."
  [[noreturn]] void RefuseAsNot(std::string_view what) const;

  // Makes errors about the job's field `path` point here.
  void StandFor(const std::string& path) const { (*lines_)[path] = line_; }

  // The same place, for a look around that `lines` alone keeps track of.
  [[nodiscard]] Field NotingIn(FieldLines& lines) const {
    Field copy = *this;
    copy.lines_ = &lines;
    return copy;
  }

  // Maps.

  // Requires a map with no keys but those of the section (job_keys.h).
  void RequireSection(std::string_view name) const;
  // Nothing if the key is missing or has no value, as when all under it is commented out.
  [[nodiscard]] std::optional<Field> Find(std::string_view key) const;
  [[nodiscard]] Field Get(std::string_view key) const;
  // For a map whose keys the user chooses, in the file's order.
  [[nodiscard]] std::vector<Field> Entries() const;

  // Lists. Anything else stands for a list of one.

  [[nodiscard]] std::vector<Field> Items(std::size_t limit) const;
  [[nodiscard]] std::vector<Field> Items() const;  // At most kMaxListItems.

  // Scalars.

  [[nodiscard]] std::string AsText() const;  // As written, be it a number.
  [[nodiscard]] std::string AsWord() const;  // In lower case, with "_" for "-" and " ".
  [[nodiscard]] std::string AsExpression() const;
  [[nodiscard]] Value AsValue() const;
  [[nodiscard]] bool AsBool() const;
  [[nodiscard]] double AsDouble() const;
  [[nodiscard]] std::int64_t AsInteger() const;
  [[nodiscard]] std::int32_t AsInt32() const;
  [[nodiscard]] std::uint64_t AsSeed() const;
  [[nodiscard]] google::protobuf::Duration AsDuration() const;

  template <typename Enum>
  [[nodiscard]] Enum AsEnum() const {
    return static_cast<Enum>(AsEnumNumber(*google::protobuf::GetEnumDescriptor<Enum>()));
  }

 private:
  [[nodiscard]] Field Child(const Node& node, std::string path, int line) const;
  [[nodiscard]] Field EntryAt(std::size_t index) const;
  [[nodiscard]] Value Unquoted(std::string_view expected) const;
  [[nodiscard]] int AsEnumNumber(const google::protobuf::EnumDescriptor& type) const;

  const Node* node_;
  FieldLines* lines_;
  int line_;
  std::string path_;
  std::string key_;
};

}  // namespace tunefleet::formats
