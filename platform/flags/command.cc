#include "platform/flags/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string_view>

#include "core/base/error.h"

namespace tunefleet {
namespace {

[[noreturn]] void RefuseValue(const Flag& flag, const std::string& text, std::string_view wanted) {
  const std::string also = flag.variable.empty() ? "" : " (or " + flag.variable + ")";
  throw BadInput(fmt::format("{}{} must be {}, not \"{}\"", flag.name, also, wanted, text));
}

template <typename Number>
Number ReadNumber(const Flag& flag, const std::string& text, std::string_view wanted) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::result_out_of_range) RefuseValue(flag, text, "a smaller number");
  const auto as_double = static_cast<double>(number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(as_double)) {
    RefuseValue(flag, text, wanted);
  }
  if (as_double < flag.low) RefuseValue(flag, text, fmt::format("at least {}", flag.low));
  if (as_double > flag.high) RefuseValue(flag, text, fmt::format("at most {}", flag.high));
  return number;
}

}  // namespace

Flag& Flag::Env(std::string name) {
  variable = std::move(name);
  return *this;
}

Flag& Flag::Required() {
  required = true;
  return *this;
}

Flag& Flag::Global() {
  global = true;
  return *this;
}

Flag& Flag::Within(double least, double most) {
  low = least;
  high = most;
  return *this;
}

Flag& Flag::Suggest(std::vector<std::string> values) {
  suggestions = std::move(values);
  return *this;
}

bool Flag::ToBool(const std::string& text) const {
  std::string word = text;
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  RefuseValue(*this, text, "true or false");
}

std::int64_t Flag::ToInteger(const std::string& text, std::int64_t least, std::int64_t most) const {
  const auto number = ReadNumber<std::int64_t>(*this, text, "a whole number");
  if (number < least) RefuseValue(*this, text, fmt::format("at least {}", least));
  if (number > most) RefuseValue(*this, text, fmt::format("at most {}", most));
  return number;
}

double Flag::ToDouble(const std::string& text) const {
  return ReadNumber<double>(*this, text, "a number");
}

Command::Command(std::string name, std::string summary)
    : name_(std::move(name)), summary_(std::move(summary)) {}

Flag& Command::Switch(std::string name, bool& variable, std::string help) {
  return flags_.emplace_back(Flag{.name = std::move(name),
                                  .value_name = "",
                                  .help = std::move(help),
                                  .store = [&variable](const Flag& flag, const std::string& text) {
                                    variable = flag.ToBool(text);
                                  }});
}

Command& Command::Subcommand(std::string name, std::string summary) {
  Command& subcommand = subcommands_.emplace_back(std::move(name), std::move(summary));
  subcommand.program_ = program_;
  return subcommand;
}

}  // namespace tunefleet
