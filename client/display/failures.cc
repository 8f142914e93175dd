#include "client/display/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <vector>

#include "client/display/phrases.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMostCauses = 10;
constexpr std::size_t kCauseWidth = 240;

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

std::string FailureText(const v1::Trial& trial, std::span<const std::string> order) {
  return fmt::format("{} with {}\n  {}", ToWord(trial.measurement().status()),
                     ValuesText(FromProto(trial.config()), order),
                     OneLine(CauseOf(trial.measurement().message()), kCauseWidth));
}

void Failures::Add(const v1::Trial& trial) {
  const v1::Measurement& measurement = trial.measurement();
  if (measurement.status() == v1::TRIAL_STATUS_OK) return;
  Group& group =
      groups_[ToWord(measurement.status()) + WithoutNumbers(CauseOf(measurement.message()))];
  if (group.count++ == 0) group.example = trial;
}

std::string Failures::Render(std::span<const std::string> order) const {
  if (groups_.empty()) return "";
  std::vector<const Group*> groups;
  groups.reserve(groups_.size());
  for (const auto& [cause, group] : groups_) groups.push_back(&group);
  std::ranges::stable_sort(groups, std::greater(), &Group::count);
  std::string text = "Failures:\n";
  for (const Group* group : std::span(groups).first(std::min(groups.size(), kMostCauses))) {
    const v1::Measurement& measurement = group->example.measurement();
    text += fmt::format("  {} {}, {} {}\n    {}\n", group->count, ToWord(measurement.status()),
                        group->count == 1 ? "with" : "such as",
                        ValuesText(FromProto(group->example.config()), order),
                        OneLine(CauseOf(measurement.message()), kCauseWidth));
  }
  if (groups.size() > kMostCauses)
    text += fmt::format("  and {} more\n", groups.size() - kMostCauses);
  return text;
}

}  // namespace tunefleet::client
