#pragma once

// What every backend does: allocate, copy, launch and read a timer. It runs users' code, so it
// belongs in a worker process. Nothing here is thread-safe.
//
//   auto context = OpenContext(device, {.compile = CompileOwnKernel});
//   auto buffer = context->Allocate(bytes);
//   auto program = context->Load(artifact);  // From a Compiler, in this process or another.
//   auto launch = program->Prepare(steps);
//   Milliseconds time = launch->Run({.flush_cache = true});
//
// Each object must be destroyed before those that it was made from or refers to.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/backends/kernel.h"
#include "core/base/error.h"
#include "platform/device/device.h"

namespace tunefleet::agent {

using Milliseconds = std::chrono::duration<double, std::milli>;

// Every device can start a kernel's buffer at a multiple of this, so guard zones come in it.
inline constexpr std::size_t kBufferAlignment = 4096;

// How every call below fails. A kernel that runs on the CPU can also kill or hang the process.
class DeviceError : public Error {
 public:
  enum class Kind : std::uint8_t {
    kRefused,   // The config asks for what cannot be had (launch_error). The context is fine.
    kPoisoned,  // The kernel faulted (crashed). The process cannot use the device again.
    kMachine,   // Not the config's doing (machine_error). Replace the process.
  };

  DeviceError(Kind kind, const std::string& message)
      : Error(kind == Kind::kMachine ? Code::kInternal : Code::kFailedPrecondition, message),
        kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

// The device lacks free memory, or admits one process and has another. The call may succeed once
// others have let go. Its kind holds if it fails even then.
class NoRoom : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// Device memory. A call's effect is seen by every later call, and it keeps no pointer to `data`.
class Buffer {
 public:
  virtual ~Buffer() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual void Write(std::size_t offset, std::span<const std::byte> data) = 0;
  virtual void Read(std::size_t offset, std::span<std::byte> data) = 0;
  virtual void Fill(std::size_t offset, std::size_t bytes, std::byte value) = 0;

  // All of it where it lies, if this process can read it there. Otherwise empty.
  [[nodiscard]] virtual std::span<const std::byte> View() { return {}; }

  // Where it starts, as a pointer in a kernel. 0 in OpenCL, which does not tell.
  [[nodiscard]] virtual std::uint64_t address() const { return 0; }

  // Copies within the device, from another buffer of the same context.
  virtual void CopyFrom(std::size_t offset, Buffer& source, std::size_t source_offset,
                        std::size_t bytes) = 0;
};

struct RunOptions {
  bool flush_cache = false;    // Evicts the L2 cache first, outside the timed region.
  bool returned_time = false;  // Host code: the entry returns its own milliseconds as a float.
};

// Steps that are ready to run, any number of times.
class Launch {
 public:
  virtual ~Launch() = default;

  // Runs the steps in order and waits. Returns the time from the start of the first to the end of
  // the last as the timer gave it, plausible or not. The first run may include one-time set-up.
  [[nodiscard]] virtual Milliseconds Run(const RunOptions& options) = 0;
};

// A loaded artifact.
class Program {
 public:
  virtual ~Program() = default;

  // As in Compilation::kernels.
  [[nodiscard]] virtual const std::vector<KernelInfo>& kernels() const = 0;

  // True if running it may change the process in a way that a later program could notice.
  [[nodiscard]] virtual bool MayChangeProcess() const { return false; }

  // False if it is as good as newly loaded, whatever it has run.
  [[nodiscard]] virtual bool MayHaveVariables() const { return true; }

  // Copies to the start of a variable in CUDA constant memory, which it must fill if `is_whole`.
  virtual void WriteSymbol(const std::string& name, std::span<const std::byte> data,
                           bool is_whole) = 0;

  // Refuses arguments that do not fit the signature, and launches beyond the kernel's limits.
  // Keeps what it needs of `steps`, apart from the buffers.
  [[nodiscard]] virtual std::unique_ptr<Launch> Prepare(std::span<const Step> steps) = 0;
};

class Context {
 public:
  virtual ~Context() = default;

  // The contents are undefined. Refuses more than the device can ever hold; memory that is taken
  // is NoRoom, and a failure of the machine.
  [[nodiscard]] virtual std::unique_ptr<Buffer> Allocate(std::size_t bytes) = 0;

  // An artifact that is not intact is a failure of the machine. Host code runs its static
  // constructors here. The OpenMP runtime reads its variables once in a process, so a change of a
  // job's `environment` needs a new process.
  [[nodiscard]] virtual std::unique_ptr<Program> Load(std::string_view artifact) = 0;

  // Frees the device memory that RunOptions::flush_cache took, until it is asked for again.
  virtual void FreeFlushBuffer() {}
};

struct ContextOptions {
  bool synchronize = false;  // Waits and checks after each device call. Times are then too long.

  // Gives the artifact of a kernel that the backend needs for itself.
  std::string (*compile)(const Device&, const std::string& source,
                         const std::string& entry) = nullptr;
};

// The context of the device's backend, whose folder defines a function like this one and names it
// in its CMakeLists.txt.
[[nodiscard]] std::unique_ptr<Context> OpenContext(const Device& device,
                                                   const ContextOptions& options);

// False for an artifact that was cut short or changed, as in a damaged cache.
[[nodiscard]] bool IsIntactArtifact(std::string_view artifact);

}  // namespace tunefleet::agent
