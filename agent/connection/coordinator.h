#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

// A LeaseId that can be a map's key: its id and its epoch.
using LeaseKey = std::pair<std::int64_t, std::int64_t>;

[[nodiscard]] inline LeaseKey KeyOf(const v1::LeaseId& lease) {
  return {lease.id(), lease.epoch()};
}

// The server as the pipeline sees it. Thread-safe. What is said of a revoked lease is dropped.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  // Returns once the server has been told, or cannot be told now.
  virtual void Start(const v1::LeaseId& lease, const std::stop_token& stop) = 0;

  // These return at once, and take effect when the server is next there.
  virtual void Finish(v1::Report report) = 0;
  virtual void Release(const v1::LeaseId& lease) = 0;
  virtual void SetOutOfService(int device, const std::string& reason) = 0;  // Empty: in service.

  // These throw Error: kUnavailable if trying again may help, kCancelled after `stop`.
  [[nodiscard]] virtual v1::Job FetchJob(std::int64_t job_id, const std::stop_token& stop) = 0;
  virtual void FetchBlob(const std::string& digest,
                         const std::function<void(std::string_view)>& take_piece,
                         const std::stop_token& stop) = 0;
};

// Whatever does the work that the server gives out. All calls return at once.
class LeaseTaker {
 public:
  virtual ~LeaseTaker() = default;

  virtual void Accept(v1::Lease lease) = 0;
  virtual void Revoke(const v1::LeaseId& lease) = 0;
  virtual void EndJob(std::int64_t job_id) = 0;
};

}  // namespace tunefleet::agent
