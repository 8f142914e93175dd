#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/wire/values.h"
#include "core/wire/words.h"
#include "server/store/rows.h"

// How messages, enums and page tokens are kept in columns and strings.
namespace tunefleet::server {

[[nodiscard]] std::string Compress(std::string_view bytes);
[[nodiscard]] std::string Decompress(std::string_view compressed);

[[nodiscard]] inline Param Stored(const google::protobuf::MessageLite& message) {
  return Bytes{message.SerializeAsString()};
}

[[nodiscard]] inline Param Stored(const ValueMap& values) { return ToJsonText(FromProto(values)); }

template <typename Message>
[[nodiscard]] Message ParseStored(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    throw Error(Error::Code::kInternal,
                "a stored " + std::string(message.GetTypeName()) + " is damaged");
  }
  return message;
}

template <typename Message>
[[nodiscard]] Message MessageIn(const Row& row, std::string_view column) {
  return ParseStored<Message>(row.Binary(column));
}

template <typename Enum>
[[nodiscard]] Enum EnumIn(const Row& row, std::string_view column) {
  return FromWord<Enum>(row.Text(column)).value_or(Enum{});
}

[[nodiscard]] inline Values ValuesIn(const Row& row, std::string_view column) {
  return ValuesFromJsonText(row.Text(column));
}

// A page ends once it holds this much, to stay under what gRPC clients accept by default.
inline constexpr std::size_t kFullPageBytes = 2 << 20;

// `asked` if it is between 1 and `most`, else `most`. Throws Error if it is negative.
[[nodiscard]] int PageSize(std::int32_t asked, int most);

// A position in a list, as a page token.
[[nodiscard]] std::string PageToken(const std::vector<std::int64_t>& position);

// `start` for an empty token. Throws Error unless it is a position of that length.
[[nodiscard]] std::vector<std::int64_t> PagePosition(const std::string& token,
                                                     std::vector<std::int64_t> start);

}  // namespace tunefleet::server
