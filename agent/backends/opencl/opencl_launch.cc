#include "agent/backends/opencl/opencl_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

constexpr std::uint64_t kAmdDefaultThreads = 256;

// What clEnqueueNDRangeKernel says of a launch that can never work.
bool IsOpenClRefusal(cl_int status) {
  return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE ||
         status == CL_INVALID_GLOBAL_WORK_SIZE || status == CL_INVALID_KERNEL_ARGS ||
         status == CL_OUT_OF_RESOURCES || status == CL_INVALID_IMAGE_SIZE ||
         status == CL_IMAGE_FORMAT_NOT_SUPPORTED;
}

}  // namespace

OpenClLaunch::OpenClLaunch(OpenClSession& session, std::function<void()> flush_cache)
    : session_(session), flush_cache_(std::move(flush_cache)) {}

void OpenClLaunch::Add(cl_program program, const KernelInfo& info, const Step& step) {
  if (step.shared_bytes != 0) {
    throw Refusal("OpenCL has no `shared_bytes`: pass an argument with `memory: local`");
  }
  if (step.cluster || step.cooperative)
    throw Refusal("OpenCL has no clusters or cooperative launches");
  ReadyStep& ready = steps_.emplace_back(ReadyStep{.entry = step.entry});
  cl_int status = CL_SUCCESS;
  ready.kernel.reset(OpenCl().clCreateKernel(program, info.symbol.c_str(), &status));
  session_.Check(status, "creating a kernel");
  for (std::size_t i = 0; i < ready.local.size(); ++i) {
    ready.local[i] = step.geometry.block[i];
    ready.global[i] = step.geometry.grid[i] * step.geometry.block[i];
  }
  RequireShape(ready, info, step);
  for (cl_uint i = 0; i < step.arguments.size(); ++i) SetArgument(ready, i, step.arguments[i]);
}

void OpenClLaunch::RequireShape(const ReadyStep& ready, const KernelInfo& info,
                                const Step& step) const {
  const auto query = OpenCl().clGetKernelWorkGroupInfo;
  const Device& device = session_.device();
  // NVIDIA answers 256 for kernels that run well with 1024, so there the registers have to tell.
  const std::uint64_t most_threads =
      device.vendor == "nvidia"
          ? LimitOf(device, "max_registers") / std::max<std::int64_t>(info.registers.value_or(1), 1)
          : OpenClNumber<std::size_t>(query, ready.kernel.get(), session_.id(),
                                      cl_kernel_work_group_info{CL_KERNEL_WORK_GROUP_SIZE});
  const std::uint64_t threads = ready.local[0] * ready.local[1] * ready.local[2];
  if (device.toolkit.starts_with("amd opencl ") && most_threads == kAmdDefaultThreads &&
      threads > most_threads && threads <= LimitOf(device, "max_threads")) {
    throw Refusal(fmt::format(
        "AMD's compiler has built \"{}\" for blocks of up to {} threads; for {}, give it "
        "__attribute__((reqd_work_group_size(X, Y, Z))) with the block's extents",
        step.entry, most_threads, threads));
  }
  RequireGeometry(device, step, most_threads);

  const auto required = OpenClNumber<std::array<std::size_t, 3>>(
      query, ready.kernel.get(), session_.id(),
      cl_kernel_work_group_info{CL_KERNEL_COMPILE_WORK_GROUP_SIZE});
  if (required[0] != 0 && required != ready.local) {
    throw Refusal(fmt::format(
        "\"{}\" has reqd_work_group_size({}, {}, {}), but the block is {} x {} x {}", step.entry,
        required[0], required[1], required[2], ready.local[0], ready.local[1], ready.local[2]));
  }
  std::uint64_t local_bytes = info.shared_bytes.value_or(0);
  for (const Argument& argument : step.arguments) {
    if (argument.kind == Argument::Kind::kLocal) local_bytes += argument.bytes;
  }
  RequireSharedBytes(session_.device(), step, local_bytes);
}

void OpenClLaunch::SetArgument(ReadyStep& step, cl_uint index, const Argument& argument) {
  std::vector<std::byte> packed;
  std::size_t bytes = sizeof(cl_mem);
  const void* value = nullptr;
  cl_mem memory = nullptr;
  if (argument.kind == Argument::Kind::kLocal) {
    bytes = std::max<std::size_t>(argument.bytes, 1);
  } else if (argument.kind == Argument::Kind::kNullPointer) {
    value = static_cast<const void*>(&memory);
  } else if (!argument.value.empty()) {
    packed = argument.Packed([](const Argument& field) -> std::vector<std::byte> {
      throw Refusal(fmt::format("\"{}\": OpenCL cannot pass a buffer inside a struct", field.name));
    });
    bytes = packed.size();
    value = packed.data();
  } else {
    const auto& buffer = dynamic_cast<const OpenClBuffer&>(*argument.buffer);
    memory = argument.kind == Argument::Kind::kTexture
                 ? textures_.emplace_back(session_, argument).image()
                 : step.memory.emplace_back(buffer.SubBuffer(argument)).get();
    value = static_cast<const void*>(&memory);
  }
  const cl_int status = OpenCl().clSetKernelArg(step.kernel.get(), index, bytes, value);
  if (status == CL_SUCCESS) return;
  throw Refusal(fmt::format("argument {} (\"{}\") does not fit what \"{}\" takes there ({})",
                            index + 1, argument.name, step.entry, OpenClErrorName(status)));
}

Milliseconds OpenClLaunch::Run(const RunOptions& options) {
  const OpenClApi& cl = OpenCl();
  cl_command_queue queue = session_.queue();
  for (OpenClTexture& texture : textures_) texture.Refresh();
  if (options.flush_cache) flush_cache_();
  // What was queued before is waited for, so that any failure below is the kernel's.
  session_.Check(cl.clFinish(queue), "preparing the buffers");
  if (steps_.empty()) return {};

  // Several steps wait behind a gate until all are queued, so that the host adds no gaps. Not the
  // first time, when a driver may have to wait for the device to set a kernel up.
  cl_int status = CL_SUCCESS;
  OpenClOwned<cl_event> gate;
  if (steps_.size() > 1 && has_run_ && !session_.synchronize()) {
    gate.reset(cl.clCreateUserEvent(session_.context(), &status));
    session_.Check(status, "creating an event");
  }
  std::vector<OpenClOwned<cl_event>> events;
  events.reserve(steps_.size());
  for (const ReadyStep& step : steps_) {
    cl_event before = events.empty() ? gate.get() : nullptr;
    cl_event event = nullptr;
    status = cl.clEnqueueNDRangeKernel(queue, step.kernel.get(), step.global.size(), nullptr,
                                       step.global.data(), step.local.data(), before ? 1 : 0,
                                       before ? &before : nullptr, &event);
    if (status != CL_SUCCESS) break;
    events.emplace_back(event);
    if (session_.synchronize()) Await(events);
  }
  if (gate) cl.clSetUserEventStatus(gate.get(), CL_COMPLETE);
  Await(events);
  if (IsOpenClRefusal(status)) {
    const std::string message = fmt::format("the device cannot launch \"{}\" in this shape ({})",
                                            steps_[events.size()].entry, OpenClErrorName(status));
    if (MayLackMemory(status)) throw NoRoom(DeviceError::Kind::kRefused, message);
    throw Refusal(message);
  }
  session_.Check(status, "launching");
  has_run_ = true;

  // Signed, so that a timer that runs backwards shows as such.
  return std::chrono::nanoseconds(
      static_cast<std::int64_t>(NanosecondsAt(events.back().get(), CL_PROFILING_COMMAND_END) -
                                NanosecondsAt(events.front().get(), CL_PROFILING_COMMAND_START)));
}

void OpenClLaunch::Await(const std::vector<OpenClOwned<cl_event>>& events) {
  const cl_int finished = OpenCl().clFinish(session_.queue());
  if (finished != CL_SUCCESS) session_.Poison(finished);
  for (const OpenClOwned<cl_event>& event : events) {
    const auto state = OpenClNumber<cl_int>(OpenCl().clGetEventInfo, event.get(),
                                            cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
    if (state < 0) session_.Poison(state);
  }
}

cl_ulong OpenClLaunch::NanosecondsAt(cl_event event, cl_profiling_info moment) const {
  cl_ulong nanoseconds = 0;
  session_.Check(
      OpenCl().clGetEventProfilingInfo(event, moment, sizeof(nanoseconds), &nanoseconds, nullptr),
      "reading the timer");
  return nanoseconds;
}

}  // namespace tunefleet::agent
