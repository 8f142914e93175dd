#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The tokens of C and its kin. Nothing here fails: a compiler will have the last word.
namespace tunefleet::starter {

struct Token {
  [[nodiscard]] bool is_name() const;
  [[nodiscard]] bool IsAnyOf(std::initializer_list<std::string_view> texts) const;

  std::string text;
  int line = 0;            // In the kernel's own file; 0 in a header.
  std::size_t offset = 0;  // In bytes. That of the macro, for a token that one expands to.
  bool follows_space = false;
  std::string chosen_by = {};  // The macro that an #if around it tests, or that was pasted into it.
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

// Without comments, and with continued lines joined. No line is empty.
[[nodiscard]] std::vector<Tokens> TokenizeLines(std::string_view text);

// An empty token for an index past the end, as -1 is.
[[nodiscard]] const Token& At(TokenSpan tokens, std::size_t index);

// From `first` up to `end`, as far as there are any.
[[nodiscard]] TokenSpan Between(TokenSpan tokens, std::size_t first, std::size_t end = SIZE_MAX);

// The index of the bracket that closes the (, [, { or < at `open`; the size if none does.
[[nodiscard]] std::size_t Closer(TokenSpan tokens, std::size_t open);

// What lies within those brackets.
[[nodiscard]] TokenSpan Inside(TokenSpan tokens, std::size_t open);

// The index of the first `text` outside all (), [] and {}; the size if there is none.
[[nodiscard]] std::size_t FindOutside(TokenSpan tokens, std::string_view text);

// The pieces between such separators. With `in_types`, <> are brackets too.
[[nodiscard]] std::vector<TokenSpan> SplitOutside(TokenSpan tokens, std::string_view separator,
                                                  bool in_types = false);

[[nodiscard]] bool Mentions(TokenSpan tokens, std::initializer_list<std::string_view> texts);

// The value of `16`, `0x10u` or `(16)`.
[[nodiscard]] std::optional<std::int64_t> IntegerOf(TokenSpan tokens);

[[nodiscard]] std::string TextOf(TokenSpan tokens);

}  // namespace tunefleet::starter
