#pragma once

// What every backend does: compile, allocate, copy, launch and read a timer. Both halves run
// users' code, so they belong in a worker process. Nothing here is thread-safe.
//
//   Compilation built = OpenCompiler(device)->Compile(request);    // In one process.
//
//   auto context = OpenContext(device);                            // In the same or another.
//   auto buffer = context->Allocate(bytes);
//   auto program = context->Load(built.artifact);
//   auto launch = program->Prepare(steps);
//   Milliseconds time = launch->Run({.flush_cache = true});
//
// Each object must be destroyed before those that it was made from or refers to.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent/backends/kernel.h"
#include "agent/inputs/file_search.h"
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

struct CompileRequest {
  std::string language{};  // "cuda", "opencl", "c", "c++" or "fortran".
  std::string source{};    // The finished text, with the parameters and #line.

  // The source's path within `folder`. Its extension tells fixed-form Fortran from free-form, and
  // its folder is searched first for headers.
  std::string file_name{};
  std::filesystem::path folder{};  // Holds the user's headers, and is only read. May be empty.
  std::vector<std::string> include_dirs{};  // Relative to `folder`, or absolute.

  std::vector<std::string> options{};
  std::vector<std::string> entries{};    // C++ and CUDA: also "space::scale<float, 128>".
  std::vector<std::string> symbols{};    // CUDA: the variables that WriteSymbol will name.
  std::string compiler{};                // Host code: the job's choice, if it made one.
  std::vector<std::string> libraries{};  // Host code: "m", "-lfftw3" or a path.

  // The launches to come, for toolkits that compile again for each shape of block (PoCL). That work
  // is then done here, into the cache that POCL_CACHE_DIR names, without running the kernel.
  struct Shape {
    std::string entry;
    Geometry geometry;
  };
  std::vector<Shape> shapes{};

  // A backend that runs its compiler more than once calls this before each run, so that each has
  // the whole of the caller's time limit.
  std::function<void()> before_attempt = [] {};
};

struct Compilation {
  bool ok = false;         // If not, it is a compile_error, and `log` says why.
  std::string log{};       // The compiler's bytes: pass them through CleanText.
  std::string artifact{};  // Opaque and self-contained, for Context::Load on the same target.
  std::vector<KernelInfo> kernels{};  // One for each of the request's entries.
  FileSearches searches{};            // What it depends on outside the request, ok or not.
};

class Compiler {
 public:
  virtual ~Compiler() = default;

  // Has no time limit: the caller kills the process group. Temporary files go under $TMPDIR. They
  // are gone on return, but for precompiled headers, which go with the compiler. Throws only for a
  // failure of the machine.
  [[nodiscard]] virtual Compilation Compile(const CompileRequest& request) = 0;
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

  // Copies to the start of a variable in CUDA constant memory.
  virtual void WriteSymbol(const std::string& name, std::span<const std::byte> data) = 0;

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
};

// Both read the device's backend, index, architecture and toolkit, and OpenContext also its limits.
// A CUDA compiler needs no GPU or driver: see CudaDeviceForArchitecture.
[[nodiscard]] std::unique_ptr<Compiler> OpenCompiler(const Device& device);
[[nodiscard]] std::unique_ptr<Context> OpenContext(const Device& device,
                                                   const ContextOptions& options = {});

// False for an artifact that was cut short or changed, as in a damaged cache.
[[nodiscard]] bool IsIntactArtifact(std::string_view artifact);

}  // namespace tunefleet::agent
