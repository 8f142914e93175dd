#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/value.h"

namespace tunefleet::expr {

struct Token {
  enum class Kind : std::uint8_t { kName, kLiteral, kSymbol, kEnd };  // Keywords are symbols.

  Kind kind = Kind::kEnd;
  std::string_view spelling;
  std::size_t offset = 0;
  Value literal;
};

// The tokens of `text`, ending in one of kind kEnd. They point into `text`. Throws Error.
[[nodiscard]] std::vector<Token> Tokenize(std::string_view text);

// The integer or float that all of `spelling` is as a Python literal, if it is one and fits.
[[nodiscard]] std::optional<Value> ReadNumber(std::string_view spelling);

[[nodiscard]] Error SyntaxError(std::string_view cause, std::size_t offset);

}  // namespace tunefleet::expr
