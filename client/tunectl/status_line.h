#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tunefleet::client {

// The last line of stderr, redrawn in place. Clear it before anything else is written. Not
// thread-safe.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { Clear(); }

  // False if stderr is a file, a pipe or a dumb terminal.
  [[nodiscard]] static bool IsPossible();

  // How many columns the line may have just now.
  [[nodiscard]] static std::size_t Width();

  // Does nothing while this process is in the background, where it would draw over the prompt.
  void Draw(std::string_view text);
  void Clear();

 private:
  std::string shown_;
};

}  // namespace tunefleet::client
