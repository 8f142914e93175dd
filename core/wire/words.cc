#include "core/wire/words.h"

#include <google/protobuf/descriptor.h>

#include <cctype>

namespace tunefleet {

std::string WordFor(const google::protobuf::EnumDescriptor& type, int number) {
  const auto* value = type.FindValueByNumber(number);
  if (value == nullptr) return "unknown";
  const std::size_t prefix = type.value(0)->name().size() - std::string_view("UNSPECIFIED").size();
  std::string word(value->name().substr(prefix));
  for (char& letter : word) letter = static_cast<char>(std::tolower(letter));
  return word;
}

std::optional<int> NumberFor(const google::protobuf::EnumDescriptor& type, std::string_view word) {
  for (int i = 1; i < type.value_count(); ++i) {
    if (WordFor(type, type.value(i)->number()) == word) return type.value(i)->number();
  }
  return std::nullopt;
}

std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> words;
  for (int i = 1; i < type.value_count(); ++i) {
    words.push_back(WordFor(type, type.value(i)->number()));
  }
  return words;
}

}  // namespace tunefleet
