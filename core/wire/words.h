#pragma once

#include <google/protobuf/generated_enum_reflection.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// An enum's value goes by one word in job files, JSON and the database: its name in lower case,
// without the enum's prefix. TRIAL_STATUS_COMPILE_ERROR is "compile_error".

// "unknown" for a value from a later release.
[[nodiscard]] std::string WordFor(const google::protobuf::EnumDescriptor& type, int number);
[[nodiscard]] std::optional<int> NumberFor(const google::protobuf::EnumDescriptor& type,
                                           std::string_view word);
// All but "unspecified".
[[nodiscard]] std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& type);

template <typename Enum>
[[nodiscard]] std::string ToWord(Enum value) {
  return WordFor(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

template <typename Enum>
[[nodiscard]] std::optional<Enum> FromWord(std::string_view word) {
  const auto number = NumberFor(*google::protobuf::GetEnumDescriptor<Enum>(), word);
  return number ? std::optional(static_cast<Enum>(*number)) : std::nullopt;
}

}  // namespace tunefleet
