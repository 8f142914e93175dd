#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "agent/backends/backend.h"
#include "agent/backends/gpu/card.h"

namespace tunefleet::agent {

class GpuSession;

// Owns one of the driver's handles, which may be a pointer or a number. The session outlives it.
template <typename Handle>
class GpuOwned {
 public:
  using Release = std::function<void(Handle)>;

  GpuOwned(const GpuSession& session, Release release)
      : session_(session), release_(std::move(release)) {}
  GpuOwned(const GpuOwned&) = delete;
  GpuOwned& operator=(const GpuOwned&) = delete;
  ~GpuOwned();

  [[nodiscard]] Handle get() const { return handle_; }
  [[nodiscard]] Handle* place() { return &handle_; }  // For the call that creates it.

 private:
  const GpuSession& session_;
  Release release_;
  Handle handle_{};
};

// Throws the DeviceError that `result` stands for, unless that is success.
void CheckGpuResult(const ModuleApi& driver, GpuResult result, std::string_view doing);

// A card, with the one stream in which everything is queued.
class GpuSession {
 public:
  GpuSession(std::unique_ptr<GpuCard> card, Device device, const ContextOptions& options);
  GpuSession(const GpuSession&) = delete;
  GpuSession& operator=(const GpuSession&) = delete;

  [[nodiscard]] const GpuCard& card() const { return *card_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] GpuStream stream() const { return stream_.get(); }
  [[nodiscard]] const ContextOptions& options() const { return options_; }
  [[nodiscard]] bool synchronize() const { return options_.synchronize; }

  // The driver, with this card made the current one: a process may hold several cards.
  [[nodiscard]] const ModuleApi& Driver() const { return card_->Use(); }

  // For calls that no config can make fail, unless by having faulted before.
  void Check(GpuResult result, std::string_view doing) const;

  // Check for a call that queued work, which is waited for if the options say so.
  void CheckQueued(GpuResult result, std::string_view doing) const;

  // Waits for the stream.
  void Await(std::string_view doing) const;

 private:
  Device device_;
  ContextOptions options_;
  std::unique_ptr<GpuCard> card_;
  GpuOwned<GpuStream> stream_;
};

template <typename Handle>
GpuOwned<Handle>::~GpuOwned() {
  if (handle_ == Handle{}) return;
  (void)session_.Driver();
  release_(handle_);
}

}  // namespace tunefleet::agent
