#pragma once

#include <grpcpp/completion_queue.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "core/base/mutex.h"

namespace tunefleet::server {

// Runs the calls that never block: lookups, and agents' streams. gRPC's synchronous server would
// start a thread for nearly every call, and its callback threads nap for 100 ms when idle.
class EventLoop {
 public:
  // The tag of an operation. It is called with whether that succeeded.
  using Event = std::function<void(bool)>;

  // Keeps the queue open for a call that may still start an operation.
  class Hold {
   public:
    explicit Hold(EventLoop& loop);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

   private:
    EventLoop& loop_;
  };

  EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, int threads);
  ~EventLoop() { queue_->Shutdown(); }

  // Waits for the calls to end, once the server has been shut down.
  void Drain();

  [[nodiscard]] grpc::ServerCompletionQueue* queue() { return queue_.get(); }

 private:
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  Mutex mutex_;
  std::condition_variable_any released_;
  int holds_ GUARDED_BY(mutex_) = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tunefleet::server
