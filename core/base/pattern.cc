#include "core/base/pattern.h"

#include <fnmatch.h>

#include <string>

namespace tunefleet {

bool MatchesPattern(std::string_view pattern, std::string_view text) {
  std::string escaped;
  for (const char c : pattern) {
    if (c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return fnmatch(escaped.c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace tunefleet
