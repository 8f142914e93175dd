#include "server/rpc/event_loop.h"

namespace tunefleet::server {

EventLoop::Hold::Hold(EventLoop& loop) : loop_(loop) {
  const MutexLock lock(loop_.mutex_);
  ++loop_.holds_;
}

EventLoop::Hold::~Hold() {
  const MutexLock lock(loop_.mutex_);
  if (--loop_.holds_ == 0) loop_.released_.notify_all();
}

EventLoop::EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, int threads)
    : queue_(std::move(queue)) {
  for (int count = 0; count < threads; ++count) {
    threads_.emplace_back([this] {
      void* tag = nullptr;
      for (bool ok = false; queue_->Next(&tag, &ok);) {
        const Event event = *static_cast<Event*>(tag);  // A copy, since it may free its owner.
        event(ok);
      }
    });
  }
}

void EventLoop::Drain() {
  const MutexLock lock(mutex_);
  while (holds_ > 0) released_.wait(mutex_);
}

}  // namespace tunefleet::server
