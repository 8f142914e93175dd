#include "client/display/causes.h"

#include <algorithm>
#include <cctype>

namespace tunefleet::client {
namespace {

// Without the words that start with a digit or a sign, such as "12", "-1.5e-07" and "0x7ffc".
std::string WithoutNumbers(std::string_view text) {
  std::string rest;
  bool in_number = false;
  bool in_name = false;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool in_word = std::isalnum(byte) != 0 || c == '_';
    in_number = in_number ? in_word || c == '.' : !in_name && std::isdigit(byte) != 0;
    in_name = in_word && !in_number;
    if (!in_number && c != '-' && c != '+') rest += c;
  }
  return rest;
}

// gfortran puts "a.f90:16:15:" on a line of its own, above the source that it quotes.
std::string LastPlaceIn(std::string_view lines) {
  std::string place;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    if (line.size() > 2 && line[0] != ' ' && line.back() == ':' &&
        std::isdigit(static_cast<unsigned char>(line[line.size() - 2])) != 0) {
      place = std::string(line) + ' ';
    }
  }
  return place;
}

}  // namespace

std::string CauseOf(std::string_view message) {
  const std::size_t error =
      std::min({message.find("error:"), message.find("Error:"), message.find("error #")});
  const std::size_t inside =
      error != std::string_view::npos ? error : message.find_first_not_of('\n');
  if (inside == std::string_view::npos) return {};
  const std::size_t start = message.rfind('\n', inside) + 1;
  const std::string_view line = message.substr(start, message.find('\n', inside) - start);
  const bool lacks_place = line.starts_with("Error:") || line.starts_with("Fatal Error:");
  return (lacks_place ? LastPlaceIn(message.substr(0, start)) : "") + std::string(line);
}

std::string CauseKey(std::string_view status, std::string_view message) {
  return std::string(status) + WithoutNumbers(CauseOf(message));
}

}  // namespace tunefleet::client
