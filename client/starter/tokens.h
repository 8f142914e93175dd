#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The tokens of C and its kin. Nothing here fails: a compiler has the last word.
namespace tunefleet::starter {

using Tokens = std::vector<std::string>;
using TokenSpan = std::span<const std::string>;

// Without comments, and with continued lines joined. A macro's parameters open with "#(".
[[nodiscard]] std::vector<Tokens> TokenizeLines(std::string_view text);

[[nodiscard]] bool IsName(std::string_view token);

// `list` is separated by spaces. A name in it that ends in * is a prefix.
[[nodiscard]] bool IsAnyOf(std::string_view token, std::string_view list);
[[nodiscard]] bool Mentions(TokenSpan tokens, std::string_view list);

// These take any index, also one past the end, as -1 is.
[[nodiscard]] const std::string& At(TokenSpan tokens, std::size_t index);
[[nodiscard]] TokenSpan Between(TokenSpan tokens, std::size_t first, std::size_t end = SIZE_MAX);

// Where the (, [, { or < at `open` closes, and what it holds. The size stands for "nowhere".
[[nodiscard]] std::size_t Closer(TokenSpan tokens, std::size_t open);
[[nodiscard]] TokenSpan Inside(TokenSpan tokens, std::size_t open);

// These look outside all brackets. In Split, what looks like a template's <> counts as one.
[[nodiscard]] std::size_t Find(TokenSpan tokens, std::string_view token);
[[nodiscard]] std::vector<TokenSpan> Split(TokenSpan tokens, std::string_view separator = ",");

// The value of an integer expression, given those of its names.
using NameValues = std::function<std::optional<std::int64_t>(std::size_t index)>;
[[nodiscard]] std::optional<std::int64_t> ConstantOf(TokenSpan tokens, const NameValues& name = {});

[[nodiscard]] std::string TextOf(TokenSpan tokens);
[[nodiscard]] inline Tokens Copied(TokenSpan tokens) { return {tokens.begin(), tokens.end()}; }

}  // namespace tunefleet::starter
