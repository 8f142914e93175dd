#pragma once

#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tunefleet {

// One flag or positional argument of a Command. The setters chain.
struct Flag {
  // Read from this environment variable when it is not on the command line.
  Flag& Env(std::string name);
  Flag& Required();
  // Also accepted after the name of any subcommand.
  Flag& Global();
  // Refuses a number outside these bounds, which are included.
  Flag& Within(double least, double most = std::numeric_limits<double>::infinity());
  // Values that shells offer. Others are accepted too.
  Flag& Suggest(std::vector<std::string> values);

  // These read `text` as this flag's value, and throw Error if it is not one.
  [[nodiscard]] bool ToBool(const std::string& text) const;
  [[nodiscard]] std::int64_t ToInteger(const std::string& text, std::int64_t least,
                                       std::int64_t most) const;
  [[nodiscard]] double ToDouble(const std::string& text) const;

  std::string name;        // "--max-trials", or "JOB" for a positional argument.
  std::string value_name;  // Empty for a switch, which takes no value, and for a positional one.
  std::string help;
  std::function<void(const Flag&, const std::string&)> store;
  std::string variable{};
  std::vector<std::string> suggestions{};
  bool repeated = false;
  bool required = false;
  bool global = false;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// A program or one of its subcommands: what it accepts and what it does. See RunProgram.
//
// Values are stored in the caller's variables, which must outlive the run and hold the defaults. A
// variable is a std::string, an integer, a double, or a std::optional or std::vector of one of
// those. With a vector the flag may be repeated; otherwise the last value counts.
class Command {
 public:
  // `summary` is one line. A subcommand without one is left out of --help.
  Command(std::string name, std::string summary);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  Flag& Switch(std::string name, bool& variable, std::string help);

  // Option("--listen", "HOST:PORT", address, "Where to listen (default: ...)").
  template <typename T>
  Flag& Option(std::string name, std::string value_name, T& variable, std::string help) {
    return flags_.emplace_back(
        Flag{.name = std::move(name),
             .value_name = std::move(value_name),
             .help = std::move(help),
             .store = [&variable](const Flag& flag,
                                  const std::string& text) { Store(flag, text, variable); },
             .repeated = kIsVector<T>});
  }

  // Required, unless the variable is a std::optional. A vector takes one or more.
  template <typename T>
  Flag& Positional(std::string name, T& variable, std::string help) {
    Flag& flag = Option(std::move(name), "", variable, std::move(help));
    flag.required = !kIsOptional<T>;
    return flag;
  }

  // A command with subcommands needs one of them to be named.
  Command& Subcommand(std::string name, std::string summary);

  // Printed at the end of --help.
  void SetNotes(std::string notes) { notes_ = std::move(notes); }

  // What the command does once its variables are set. It returns the exit status.
  void OnRun(std::function<int()> action) { action_ = std::move(action); }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& summary() const { return summary_; }
  [[nodiscard]] const std::deque<Flag>& flags() const { return flags_; }
  [[nodiscard]] const std::list<Command>& subcommands() const { return subcommands_; }
  [[nodiscard]] const Command& program() const { return *program_; }  // The outermost command.

 private:
  friend class CommandParser;

  template <typename T>
  static constexpr bool kIsVector = requires(T& list) { list.emplace_back(); };
  template <typename T>
  static constexpr bool kIsOptional = requires(T& value) { value.has_value(); };

  template <typename T>
  static void Store(const Flag& flag, const std::string& text, T& variable) {
    if constexpr (kIsVector<T>) {
      Store(flag, text, variable.emplace_back());
    } else if constexpr (kIsOptional<T>) {
      Store(flag, text, variable.emplace());
    } else if constexpr (std::integral<T>) {
      using Limits = std::numeric_limits<T>;
      constexpr auto kLargest = std::numeric_limits<std::int64_t>::max();
      constexpr std::int64_t kMost =
          std::cmp_less(Limits::max(), kLargest) ? Limits::max() : kLargest;
      variable = static_cast<T>(flag.ToInteger(text, Limits::min(), kMost));
    } else if constexpr (std::floating_point<T>) {
      variable = flag.ToDouble(text);
    } else {
      variable = text;
    }
  }

  const Command* program_ = this;
  std::string name_;
  std::string summary_;
  std::string notes_;
  std::deque<Flag> flags_;
  std::list<Command> subcommands_;
  std::function<int()> action_;
};

}  // namespace tunefleet
