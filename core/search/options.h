#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"

namespace tunefleet {

// One option of a strategy. Its type is that of `preset`; an integer also serves as a float.
struct OptionSpec {
  std::string name;
  Value preset;
  double min = 0;
  double max = 0;
  std::vector<std::string> choices = {};
};

[[nodiscard]] OptionSpec CountOption(std::string name, int preset, int min, int max);
[[nodiscard]] OptionSpec NumberOption(std::string name, double preset, double min, double max);
[[nodiscard]] OptionSpec FlagOption(std::string name, bool preset);
// The first choice is the default.
[[nodiscard]] OptionSpec ChoiceOption(std::string name, std::vector<std::string> choices);

// A strategy's options: those given, checked, and the defaults of the rest.
class Options {
 public:
  // Throws Error with the field "search.options.NAME".
  Options(std::string_view strategy, std::span<const OptionSpec> specs, const Values& given);

  // `name` is that of a spec of the matching type.
  [[nodiscard]] std::size_t Count(const std::string& name) const;
  [[nodiscard]] double Number(const std::string& name) const;
  [[nodiscard]] bool Flag(const std::string& name) const;
  [[nodiscard]] const std::string& Choice(const std::string& name) const;

 private:
  Values values_;
};

}  // namespace tunefleet
