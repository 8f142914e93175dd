#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/mutex.h"

namespace tunefleet::server {

// Decides which jobs may open searches on a target, so that the server's memory and the agents'
// sessions follow the size of the fleet rather than the length of the queue.
//
// Jobs go in by priority and then by age, until they could fill the target's slots twice. Beyond
// that, each submitter gets in enough to use a fair share, and a job that is much smaller than its
// submitter's running ones does not wait for them. Nobody is put out again. It does no I/O.
// Thread-safe.
class Admission {
 public:
  struct Request {
    std::int64_t job_id = 0;
    std::int64_t target_id = 0;
    std::vector<std::string> needs{};  // Jobs with other needs may have other devices.
    std::string submitter{};
    int priority = 0;
    std::int64_t trials = 0;  // As planned, on this target.
    bool started = false;     // It was admitted before, here or by another server.
  };

  // A job's place on one target, waiting or admitted, for as long as it has work there.
  class Ticket {
   public:
    Ticket(Admission& admission, Request request)
        : admission_(admission), request_(std::move(request)) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() { admission_.Remove(request_); }

    // Says how many slots the job's devices have, and how many it could keep busy. Returns whether
    // it has been admitted.
    bool Update(std::int64_t slots, std::int64_t demand) {
      return admission_.Update(request_, slots, demand);
    }

   private:
    Admission& admission_;
    const Request request_;
  };

  // `on_admitted` gets a job's id. It must not use a ticket.
  explicit Admission(std::function<void(std::int64_t)> on_admitted)
      : on_admitted_(std::move(on_admitted)) {}

 private:
  // One submitter's jobs of one priority.
  struct Jobs {
    void Admit(const Request& request, std::int64_t demand);
    void StopWaiting(const Request& request);
    [[nodiscard]] std::int64_t Demand(std::int64_t slots) const;
    [[nodiscard]] const Request* FindMuchSmaller() const;

    std::set<std::pair<std::int64_t, const Request*>> waiting_by_age;
    std::set<std::pair<std::int64_t, const Request*>> waiting_by_size;
    std::map<const Request*, std::int64_t> admitted;  // With their demands.
  };
  using JobsBySubmitter = std::map<std::string, Jobs>;
  struct Queue {
    std::int64_t slots = 0;
    std::map<int, JobsBySubmitter, std::greater<>> by_priority;
  };

  bool Update(const Request& request, std::int64_t slots, std::int64_t demand);
  void Remove(const Request& request);
  void AdmitMore(Queue& queue) REQUIRES(mutex_);

  const std::function<void(std::int64_t)> on_admitted_;
  Mutex mutex_;
  std::map<std::pair<std::int64_t, std::vector<std::string>>, Queue> queues_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::server
