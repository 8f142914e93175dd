#include "server/scheduler/admission/admission.h"

#include <algorithm>

namespace tunefleet::server {
namespace {

// In multiples of the slots. While a job waits for its baseline or final, another uses its share.
constexpr std::int64_t kUsualDemand = 2;
constexpr std::int64_t kMostDemand = 32;

// However few slots a job can use, it costs each of its devices a session.
constexpr std::int64_t kLeastDemandOfJob = 4;

constexpr std::int64_t kMuchSmaller = 3;

}  // namespace

void Admission::Jobs::Admit(const Request& request, std::int64_t demand) {
  StopWaiting(request);
  admitted[&request] = demand;
}

void Admission::Jobs::StopWaiting(const Request& request) {
  waiting_by_age.erase({request.job_id, &request});
  waiting_by_size.erase({request.trials, &request});
}

std::int64_t Admission::Jobs::Demand(std::int64_t slots) const {
  std::int64_t sum = 0;
  for (const auto& [request, demand] : admitted) {
    sum += std::min(std::max(demand, kLeastDemandOfJob), slots);
  }
  return sum;
}

const Admission::Request* Admission::Jobs::FindMuchSmaller() const {
  const Request* smallest = waiting_by_size.begin()->second;
  const auto is_larger = [&](const auto& each) {
    return each.first->trials / kMuchSmaller > smallest->trials;
  };
  return std::ranges::all_of(admitted, is_larger) ? smallest : nullptr;
}

bool Admission::Update(const Request& request, std::int64_t slots, std::int64_t demand) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[{request.target_id, request.needs}];
  Jobs& jobs = queue.by_priority[request.priority][request.submitter];
  if (request.started || jobs.admitted.contains(&request)) {
    jobs.Admit(request, demand);
  } else {
    jobs.waiting_by_age.emplace(request.job_id, &request);
    jobs.waiting_by_size.emplace(request.trials, &request);
  }
  queue.slots = slots;
  AdmitMore(queue);
  return jobs.admitted.contains(&request);
}

void Admission::Remove(const Request& request) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[{request.target_id, request.needs}];
  JobsBySubmitter& level = queue.by_priority[request.priority];
  Jobs& jobs = level[request.submitter];
  jobs.StopWaiting(request);
  jobs.admitted.erase(&request);
  if (jobs.admitted.empty() && jobs.waiting_by_age.empty()) level.erase(request.submitter);
  if (level.empty()) queue.by_priority.erase(request.priority);
  AdmitMore(queue);
}

void Admission::AdmitMore(Queue& queue) {
  std::int64_t room = kUsualDemand * queue.slots;  // What higher priorities have left.
  for (auto level = queue.by_priority.begin(); level != queue.by_priority.end() && room > 0;) {
    std::int64_t total = 0;
    for (const auto& [submitter, jobs] : level->second) total += jobs.Demand(queue.slots);
    // The submitter who has the least goes first.
    const Request* next = nullptr;
    std::int64_t least = 0;
    for (const auto& [submitter, jobs] : level->second) {
      if (jobs.waiting_by_age.empty() || total >= kMostDemand * queue.slots) continue;
      const std::int64_t own = jobs.Demand(queue.slots);
      const bool has_room = total < room || own * std::ssize(level->second) < room;
      const Request* request =
          has_room ? jobs.waiting_by_age.begin()->second : jobs.FindMuchSmaller();
      if (request == nullptr) continue;
      if (next == nullptr || std::pair(own, request->job_id) < std::pair(least, next->job_id)) {
        next = request;
        least = own;
      }
    }
    if (next == nullptr) {
      room -= total;
      ++level;
    } else {
      level->second.at(next->submitter).Admit(*next, next->trials);
      on_admitted_(next->job_id);
    }
  }
}

}  // namespace tunefleet::server
