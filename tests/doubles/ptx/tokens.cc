#include "tests/doubles/ptx/tokens.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "tests/doubles/ptx/memory.h"

namespace tunefleet::doubles {
namespace {

// An instruction keeps its modifiers ("ld.global.L2::128B.f32"), but ".reg.b32" is two words.
std::size_t TokenLength(std::string_view text) {
  if (text[0] == '"') return text.find('"', 1) + 1;
  std::size_t length = text[0] == '.' ? 1 : 0;
  while (length < text.size()) {
    const char c = text[length];
    if (text.substr(length).starts_with("::")) {
      length += 2;
    } else if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' ||
               c == '%' || (c == '.' && text[0] != '.')) {
      ++length;
    } else {
      break;
    }
  }
  return std::max<std::size_t>(length, 1);
}

}  // namespace

Tokens::Tokens(std::string_view ptx) {
  while (!ptx.empty()) {
    const std::string_view token = ptx.substr(0, TokenLength(ptx));
    if (token == ".section") return;
    if (ptx.starts_with("//") || token == ".loc" || token == ".file") {
      ptx.remove_prefix(std::min(ptx.find('\n'), ptx.size()));
      continue;
    }
    if (std::isspace(static_cast<unsigned char>(token[0])) == 0) tokens_.push_back(token);
    ptx.remove_prefix(token.size());
  }
}

std::string_view Tokens::Peek(std::size_t ahead) const {
  return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : std::string_view();
}

std::string Tokens::Take() {
  if (done()) throw Rejection{CUDA_ERROR_NOT_SUPPORTED, "cannot read the PTX to its end"};
  return std::string(tokens_[next_++]);
}

bool Tokens::TakeIf(std::string_view token) {
  if (Peek() != token) return false;
  ++next_;
  return true;
}

std::uint64_t Tokens::TakeNumber() {
  const bool negative = TakeIf("-");
  const std::string text = Take();
  if (std::isdigit(static_cast<unsigned char>(text[0])) == 0 || text.find('.') != text.npos) {
    throw Rejection{CUDA_ERROR_NOT_SUPPORTED, "cannot read the number " + text};
  }
  const bool is_float =
      text.size() > 2 && text[0] == '0' && std::string_view("fFdD").find(text[1]) != text.npos;
  const std::uint64_t number = std::strtoull(&text[is_float ? 2 : 0], nullptr, is_float ? 16 : 0);
  return negative ? -number : number;
}

void Tokens::SkipPast(std::string_view token) {
  while (Take() != token) {
  }
}

}  // namespace tunefleet::doubles
