#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::doubles {

// PTX's words and marks, without comments and debug information.
class Tokens {
 public:
  explicit Tokens(std::string_view ptx);

  [[nodiscard]] bool done() const { return next_ >= tokens_.size(); }
  [[nodiscard]] std::string_view Peek(std::size_t ahead = 0) const;
  std::string Take();                   // Throws Rejection at the end.
  bool TakeIf(std::string_view token);  // True if it was next.
  std::uint64_t TakeNumber();           // A float's bits for "0f3F800000".
  void SkipPast(std::string_view token);

 private:
  std::vector<std::string_view> tokens_;
  std::size_t next_ = 0;
};

}  // namespace tunefleet::doubles
