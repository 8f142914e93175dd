#include "agent/turns/seats.h"

#include "core/base/error.h"

namespace tunefleet::agent {

Seats::Seat::Seat(Seats& seats, const std::stop_token& stop) : seats_(seats) {
  std::unique_lock guard(seats_.mutex_);
  Waiter waiter;
  if (!stop.stop_requested() && !seats_.free_.empty()) {
    waiter.number = seats_.free_.back();
    seats_.free_.pop_back();
  } else {
    seats_.queue_.push_back(&waiter);
    waiter.seated.wait(guard, stop, [&] { return waiter.number.has_value(); });
    seats_.queue_.remove(&waiter);
  }
  if (!waiter.number) throw Error(Error::Code::kCancelled, "stopped waiting for a turn");
  number_ = *waiter.number;
}

Seats::Seat::~Seat() {
  const std::scoped_lock guard(seats_.mutex_);
  if (seats_.queue_.empty()) {
    seats_.free_.push_back(number_);
    return;
  }
  Waiter& next = *seats_.queue_.front();
  seats_.queue_.pop_front();
  next.number = number_;
  next.seated.notify_one();
}

Seats::Seats(int count) {
  for (int number = count - 1; number >= 0; --number) free_.push_back(number);
}

}  // namespace tunefleet::agent
