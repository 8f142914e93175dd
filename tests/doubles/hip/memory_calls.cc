// Memory, streams and events.

#include "tests/doubles/hip/runtime.h"

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

hipError_t hipMalloc(void** address, std::size_t bytes) {
  return OnCard([&] {
    Expect(address != nullptr);
    *address = nullptr;
    if (bytes > 0) Pass(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(address), bytes));
  });
}

hipError_t hipFree(void* address) {
  return OnCard([&] {
    if (address != nullptr) Pass(cuMemFree(InCuda(address)));
  });
}

hipError_t hipHostMalloc(void** host, std::size_t bytes, unsigned flags) {
  return OnCard([&] {
    // A running kernel sees the host's writes only in such memory.
    Expect(flags == (hipHostMallocMapped | hipHostMallocCoherent), hipErrorNotSupported);
    Pass(cuMemHostAlloc(host, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
  });
}

hipError_t hipHostFree(void* host) {
  return OnCard([&] { Pass(cuMemFreeHost(host)); });
}

hipError_t hipHostGetDevicePointer(void** address, void* host, unsigned flags) {
  return OnCard([&] {
    Pass(cuMemHostGetDevicePointer(reinterpret_cast<CUdeviceptr*>(address), host, flags));
  });
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, decltype(ParameterOf<1>(hipMemcpyHtoD)) from,
                         std::size_t bytes) {
  return OnCard([&] { Pass(cuMemcpyHtoD(InCuda(to), from, bytes)); });
}

hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, std::size_t bytes) {
  return OnCard([&] { Pass(cuMemcpyDtoH(to, InCuda(from), bytes)); });
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, std::size_t bytes,
                              hipStream_t stream) {
  return OnCard([&] { Pass(cuMemcpyDtoDAsync(InCuda(to), InCuda(from), bytes, InCuda(stream))); });
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, std::size_t bytes,
                            hipStream_t stream) {
  return OnCard([&] { Pass(cuMemsetD8Async(InCuda(to), value, bytes, InCuda(stream))); });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return OnCard([&] {
    Expect(flags == hipStreamDefault, hipErrorNotSupported);
    Pass(cuStreamCreate(reinterpret_cast<CUstream*>(stream), CU_STREAM_DEFAULT));
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return OnCard([&] { Pass(cuStreamDestroy(InCuda(stream))); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return OnCard([&] { Pass(cuStreamSynchronize(InCuda(stream))); });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return OnCard([&] {
    // Any other event empties the card's caches, which a timing would show.
    Expect(flags == hipEventDisableSystemFence, hipErrorNotSupported);
    Pass(cuEventCreate(reinterpret_cast<CUevent*>(event), CU_EVENT_DEFAULT));
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return OnCard([&] { Pass(cuEventDestroy(InCuda(event))); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return OnCard([&] { Pass(cuEventRecord(InCuda(event), InCuda(stream))); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return OnCard([&] { Pass(cuEventElapsedTime(milliseconds, InCuda(start), InCuda(stop))); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
