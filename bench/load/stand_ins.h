#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace tunefleet::bench {

struct StandInOptions {
  int agents = 1;
  int slots = 4;  // As a node with eight GPUs and sixteen cores gives each.
  std::chrono::milliseconds trial_time{};
};

// How the devices spent the time from the first report on a trial to the last.
struct Occupancy {
  std::chrono::duration<double> span{};
  std::chrono::duration<double> busy{};  // Added up over the devices.
};

// Agents that say all that real ones say, each over a connection of its own, but only wait instead
// of running a config. Each has one device, which works on one lease at a time.
class StandIns {
 public:
  // Returns once the server has welcomed all of them.
  StandIns(const std::string& address, const StandInOptions& options);
  // Says goodbye, and waits for the streams to end.
  ~StandIns();

  // Throws Error if a stream has broken.
  [[nodiscard]] Occupancy ReadOccupancy() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet::bench
