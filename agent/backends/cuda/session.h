#pragma once

#include <string_view>

#include "agent/backends/backend.h"
#include "platform/device/cuda/driver_api.h"

namespace tunefleet::agent {

class CudaSession;

// Owns one of the driver's handles, which may be a pointer or a number. The session outlives it.
template <typename Handle>
class CudaOwned {
 public:
  using Release = CUresult (*)(Handle);

  CudaOwned(const CudaSession& session, Release release) : session_(session), release_(release) {}
  CudaOwned(const CudaOwned&) = delete;
  CudaOwned& operator=(const CudaOwned&) = delete;
  ~CudaOwned();

  [[nodiscard]] Handle get() const { return handle_; }
  [[nodiscard]] Handle* place() { return &handle_; }  // For the call that creates it.

 private:
  const CudaSession& session_;
  Release release_;
  Handle handle_{};
};

// A card's primary context, with the one stream in which everything is queued.
class CudaSession {
 public:
  CudaSession(Device device, const ContextOptions& options);
  CudaSession(const CudaSession&) = delete;
  CudaSession& operator=(const CudaSession&) = delete;

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  [[nodiscard]] const ContextOptions& options() const { return options_; }
  [[nodiscard]] bool synchronize() const { return options_.synchronize; }

  // The driver, with this context made the current one: a process may hold several cards.
  [[nodiscard]] const CudaDriverApi& Driver() const;

  // For calls that no config can make fail, unless by having faulted before.
  void Check(CUresult result, std::string_view doing) const;

  // Check for a call that queued work, which is waited for if the options say so.
  void CheckQueued(CUresult result, std::string_view doing) const;

  // Waits for the stream.
  void Await(std::string_view doing) const;

 private:
  struct PrimaryContext {
    explicit PrimaryContext(const Device& device);
    PrimaryContext(const PrimaryContext&) = delete;
    PrimaryContext& operator=(const PrimaryContext&) = delete;
    ~PrimaryContext();

    CUdevice card = 0;
    CUcontext handle = nullptr;
  };

  Device device_;
  ContextOptions options_;
  PrimaryContext context_;
  CudaOwned<CUstream> stream_;
};

template <typename Handle>
CudaOwned<Handle>::~CudaOwned() {
  if (handle_ == Handle{}) return;
  (void)session_.Driver();
  release_(handle_);
}

}  // namespace tunefleet::agent
