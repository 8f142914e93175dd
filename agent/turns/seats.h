#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

namespace tunefleet::agent {

// Numbered seats that threads get in the order in which they ask. Thread-safe.
class Seats {
 public:
  // Waits for a seat and holds it. Throws Error (kCancelled) if `stop` comes first.
  class Seat {
   public:
    Seat(Seats& seats, const std::stop_token& stop);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    [[nodiscard]] int number() const { return number_; }  // From 0.

   private:
    Seats& seats_;
    int number_ = 0;
  };

  // The seat that was free last is given out first, so that few are used when few will do.
  explicit Seats(int count);

 private:
  struct Waiter {
    std::condition_variable_any seated;
    std::optional<int> number;
  };

  std::mutex mutex_;
  std::vector<int> free_;
  std::list<Waiter*> queue_;
};

}  // namespace tunefleet::agent
