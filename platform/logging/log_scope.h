#pragma once

#include <cstdint>
#include <string_view>

namespace tunefleet {

// What a line of the log is about. Zero and empty mean "not known".
struct LogFields {
  std::int64_t job = 0;
  std::int64_t lease = 0;
  std::string_view agent{};  // Its id.
  std::string_view host{};
  std::string_view device{};
  std::string_view toolkit{};
};

// Adds fields to all that this thread logs while it lives, on top of those of outer scopes. It
// copies no text, so the strings must outlive it.
//
//   const LogScope scope({.job = lease.job_id(), .lease = lease.id().id()});
class LogScope {
 public:
  explicit LogScope(const LogFields& fields);
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope();

  [[nodiscard]] static const LogFields& Current();

 private:
  LogFields outer_;
};

}  // namespace tunefleet
