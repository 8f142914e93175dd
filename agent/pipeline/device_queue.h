#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "agent/pipeline/device_runner.h"

namespace tunefleet::agent {

// One offered device. Each of its slots is a thread that takes a lease from arrival to report; they
// meet at the Builder and at the DeviceRunner. It also decides when the device is out of
// service. Thread-safe.
class DeviceQueue {
 public:
  // `index` is the device's in Hello.
  DeviceQueue(int index, const OfferedDevice& offer, PhysicalDevice& physical,
              SharedServices& services);

  void Accept(v1::Lease lease);
  void Revoke(const v1::LeaseId& lease);  // Any that it does not have is ignored.

  [[nodiscard]] bool HasWork();

  // Lets go of an idle worker, and probes the device if it is out of service.
  void Tidy();

  // Abandons all work, now and later, without waiting. The destructor waits.
  void Stop();

 private:
  void ServeSlot(const std::stop_token& stop);
  void Serve(const v1::Lease& lease, const std::stop_token& stop);
  void Probe(const std::stop_token& stop);
  [[nodiscard]] std::string FindFault(const std::stop_token& stop);

  const int index_;
  const OfferedDevice offer_;
  SharedServices& services_;
  DeviceRunner runner_;

  Mutex mutex_;
  std::condition_variable_any work_arrived_;
  std::deque<v1::Lease> queue_ GUARDED_BY(mutex_);
  std::map<LeaseKey, std::stop_source> unfinished_ GUARDED_BY(mutex_);
  // Grows with each failure that may be the device's, until a config runs.
  int suspicion_ GUARDED_BY(mutex_) = 0;
  std::string out_of_service_ GUARDED_BY(mutex_);
  bool probe_wanted_ GUARDED_BY(mutex_) = false;
  bool probing_ GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> slots_;
};

}  // namespace tunefleet::agent
