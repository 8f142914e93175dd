#include "client/starter/device_code.h"

#include <algorithm>
#include <sstream>

namespace tunefleet::starter {
namespace {

bool IsForDevice(TokenSpan tokens) {
  return Mentions(tokens, {"__global__", "__device__", "__constant__", "constexpr"});
}

bool NamesHostLibrary(TokenSpan tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    // NVRTC's headers have std::size_t and its kin, and all of cuda::std.
    const bool is_standard = token.text == "std" && At(tokens, i - 1).text != "::" &&
                             !At(tokens, i + 2).text.ends_with("_t");
    const bool is_container = token.IsAnyOf({"vector", "map"}) && At(tokens, i + 1).text == "<";
    if (is_standard || is_container ||
        token.IsAnyOf({"string", "mt19937", "thrust", "torch", "FILE", "cublasHandle_t",
                       "cudaError_t", "cudaEvent_t", "cudaStream_t"})) {
      return true;
    }
  }
  return false;
}

bool UsesRuntime(const Function& function) {
  return function.name == "main" || std::ranges::any_of(function.body, [](const Token& token) {
           return token.text == "<<<" || (token.text.starts_with("cuda") && token.text != "cuda");
         });
}

// YAML takes no control characters, and ends a line at U+0085, U+2028 and U+2029.
std::string WithoutControls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }, ' ');
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at] == '\xC2' && static_cast<unsigned char>(text[at + 1]) <= 0xA0)
      text.replace(at, 2, " ");
    for (const char* sign : {"\u2028", "\u2029", "\uFEFF", "\uFFFE", "\uFFFF"}) {
      if (text.compare(at, 3, sign) == 0) text.replace(at, 3, " ");
    }
  }
  return text;
}

std::string WithoutSpareLines(const std::string& text) {
  std::string kept;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line.erase(line.find_last_not_of(" \t") + 1);
    if (!line.empty() || !(kept.empty() || kept.ends_with("\n\n"))) kept += line + '\n';
  }
  if (kept.ends_with("\n\n")) kept.pop_back();
  return kept;
}

}  // namespace

std::string DeviceCodeOf(const std::string& text, const Preprocessed& source,
                         const Outline& outline) {
  std::string code = text;
  const auto blank = [&code](const Token& first, const Token& last) {
    if (first.line == 0 || last.line == 0) return;
    const std::size_t end = std::min(last.offset + last.text.size(), code.size());
    for (std::size_t at = first.offset; at < end; ++at) code[at] = code[at] == '\n' ? '\n' : ' ';
  };
  bool has_host_code = !source.host_includes.empty();
  for (const Tokens& line : source.host_includes) blank(line.front(), line.back());
  for (const Function& function : outline.functions) {
    if (IsForDevice(function.head)) continue;
    has_host_code |= UsesRuntime(function);
    blank(function.first, function.last);
  }
  for (const Tokens& declaration : outline.declarations) {
    if (NamesHostLibrary(declaration) && !IsForDevice(declaration)) {
      blank(declaration.front(), declaration.back());
    }
  }
  return has_host_code && code != text ? WithoutSpareLines(WithoutControls(code)) : "";
}

}  // namespace tunefleet::starter
