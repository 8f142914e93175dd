#pragma once

#include <string>
#include <string_view>

namespace tunefleet::agent {

// The start and the end of what a worker prints, however much that is.
class PrintedText {
 public:
  void Append(std::string_view bytes);

  // Both are clean text.
  [[nodiscard]] std::string Start() const;
  [[nodiscard]] std::string LastLines() const;

 private:
  std::string start_;
  std::string end_;
};

}  // namespace tunefleet::agent
