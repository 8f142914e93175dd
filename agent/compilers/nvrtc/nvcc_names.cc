#include "agent/compilers/nvrtc/nvcc_names.h"

#include <array>
#include <sstream>

#include "agent/inputs/lines.h"

namespace tunefleet::agent {
namespace {

struct NvccNames {
  const char* names;  // Parted by spaces. One that ends in "*" is the start of names.
  const char* line;   // "@" stands for the name.
};

// The first that fits counts.
constexpr auto kNvccNames = std::to_array<NvccNames>({
    {"u_char u_int8_t", "typedef unsigned char @;"},
    {"ushort u_short u_int16_t", "typedef unsigned short @;"},
    {"uint u_int u_int32_t", "typedef unsigned @;"},
    {"ulong u_long u_int64_t", "typedef unsigned long @;"},
    {"int8_t", "typedef signed char @;"},
    {"int16_t", "typedef short @;"},
    {"int32_t", "typedef int @;"},
    {"int64_t", "typedef long long @;"},  // As in libcu++.
    {"ssize_t off_t", "typedef long @;"},
    {"float_t", "typedef float @;"},
    {"double_t", "typedef double @;"},
    {"RAND_MAX", "#define @ 2147483647"},
    {"MAXFLOAT", "#define @ 0x1.fffffep127f"},
    {"INFINITY NAN HUGE_VAL* M_*", "#include <math.h>"},
    {"CHAR_* SCHAR_* UCHAR_MAX SHRT_* USHRT_MAX INT_MIN INT_MAX UINT_MAX LONG_* ULONG_MAX LLONG_* "
     "ULLONG_MAX",
     "#include <limits.h>"},
    {"std::size_t std::ptrdiff_t std::nullptr_t", "#include <stddef.h>"},
    {"std::min std::max", "#include <algorithm>"},
    {"std::numeric_limits", "#include <limits>"},
    {"std::is_* std::enable_if* std::conditional* std::remove_* std::decay* std::common_type* "
     "std::integral_constant std::true_type std::false_type",
     "#include <type_traits>"},
    {"std::*", "#include <math.h>"},
});

// What the line of a log says is not declared; empty if it says something else.
std::string UndeclaredName(std::string_view line) {
  const auto quoted_after = [&](std::string_view words) {
    const std::string_view rest = TextAfter(line, words);
    return std::string(rest.substr(0, rest.find('"')));
  };
  constexpr std::string_view kNoMember = R"(error: namespace "std" has no member ")";
  if (Mentions(line, kNoMember)) return "std::" + quoted_after(kNoMember);
  return Mentions(line, "\" is undefined") ? quoted_after("error: identifier \"") : "";
}

bool Lists(const char* names, const std::string& name) {
  std::istringstream list(names);
  for (std::string entry; list >> entry;) {
    const bool is_start = entry.ends_with('*');
    if (is_start) entry.pop_back();
    if (is_start ? name.starts_with(entry) : name == entry) return true;
  }
  return false;
}

}  // namespace

std::set<std::string> DeclarationsMissedIn(std::string_view log) {
  std::set<std::string> declarations;
  for (const std::string_view line : SplitLines(log)) {
    const std::string name = UndeclaredName(line);
    for (const NvccNames& known : kNvccNames) {
      if (!Lists(known.names, name)) continue;
      std::string text = known.line;
      if (const std::size_t at = text.find('@'); at != std::string::npos) text.replace(at, 1, name);
      declarations.insert(text);
      break;
    }
  }
  return declarations;
}

}  // namespace tunefleet::agent
