#pragma once

#include <functional>
#include <string>

#include "platform/flags/command.h"

namespace tunefleet {

// Puts a Command through CLI11, which is slow to compile and so is kept to one file.
class CommandParser {
 public:
  // Sets the variables and returns what is to be run: an action, or the printing of --help or
  // --version. Throws Error for a wrong command line.
  [[nodiscard]] static std::function<int()> Parse(const Command& program, int argc,
                                                  const char* const* argv);

 private:
  struct Level;
};

}  // namespace tunefleet
