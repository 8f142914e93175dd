// Allocations, copies and textures.

#include <algorithm>
#include <cstring>

#include "tests/doubles/cuda/driver.h"
#include "tests/doubles/faults.h"

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::uint64_t kCopyCallNs = 3000;
constexpr std::size_t kBytesPerNs = 1000;

std::byte* RangeOf(const DriverContext& context, CUdeviceptr address, std::size_t bytes) {
  return context.memory.At(address, bytes, CUDA_ERROR_INVALID_VALUE);
}

CUdeviceptr MappedAddressOf(const DriverContext& context, const void* host) {
  for (const auto& [start, block] : context.memory.blocks()) {
    if (block.on_host && block.data.get() == host) return start;
  }
  throw Rejection{CUDA_ERROR_INVALID_VALUE};
}

std::size_t ChannelBytes(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4;
    default:
      throw Rejection{CUDA_ERROR_INVALID_VALUE};
  }
}

Texture LinearTexture(const DriverContext& context, const CUDA_RESOURCE_DESC& resource) {
  constexpr std::size_t kAlignment = 512;
  constexpr std::size_t kMostTexels = 1 << 27;
  Require(resource.resType == CU_RESOURCE_TYPE_LINEAR, CUDA_ERROR_NOT_SUPPORTED);
  const auto& [address, format, channels, bytes] = resource.res.linear;
  Require(channels == 1 || channels == 2 || channels == 4);
  Require(address % kAlignment == 0 && context.memory.Find(address, bytes) != nullptr);
  Require(bytes > 0 && bytes / ChannelBytes(format) / channels <= kMostTexels);
  return {address, bytes, format, ChannelBytes(format), channels};
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return InContext([&](DriverContext& context) {
    Require(address != nullptr && bytes > 0);
    *address = context.memory.Allocate(bytes).start;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return InContext([&](DriverContext& context) {
    Require(context.memory.blocks().contains(address) && !context.memory.Find(address, 0)->on_host);
    context.Finish();
    context.memory.Free(address);
  });
}

CUresult cuMemHostAlloc(void** host, std::size_t bytes, unsigned flags) {
  return InContext([&](DriverContext& context) {
    Require(host != nullptr && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    *host = context.memory.Allocate(bytes, /*on_host=*/true).data.get();
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned flags) {
  return InContext([&](DriverContext& context) {
    Require(flags == 0);
    *address = MappedAddressOf(context, host);
  });
}

CUresult cuMemFreeHost(void* host) {
  return InContext([&](DriverContext& context) {
    context.Finish();
    context.memory.Free(MappedAddressOf(context, host));
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  return InContext([&](DriverContext& context) {
    context.Finish();
    std::memcpy(RangeOf(context, to, bytes), from, bytes);
  });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  return InContext([&](DriverContext& context) {
    Require(MayRead(bytes));
    context.Finish();
    std::memcpy(to, RangeOf(context, from, bytes), bytes);
    if (bytes > 0 && HasFault(context.card, "flipped_bit")) {
      static_cast<std::byte*>(to)[bytes - 1] ^= std::byte{0x40};
    }
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return InContext([&](DriverContext& context) {
    context.Enqueue(
        stream, kCopyCallNs,
        [to = RangeOf(context, to, bytes), from = RangeOf(context, from, bytes), bytes] {
          std::memmove(to, from, bytes);
          return bytes / kBytesPerNs;
        });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return InContext([&](DriverContext& context) {
    context.Enqueue(stream, kCopyCallNs,
                    [&context, to = RangeOf(context, to, bytes), value, bytes] {
                      std::memset(to, value, bytes);
                      context.cache_is_cold |= bytes >= Card::kL2Bytes;
                      return bytes / kBytesPerNs;
                    });
  });
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* reading, const CUDA_RESOURCE_VIEW_DESC* view) {
  return InContext([&](DriverContext& context) {
    Require(resource != nullptr && resource->flags == 0 && reading != nullptr && view == nullptr);
    Require(reading->filterMode == CU_TR_FILTER_MODE_POINT, CUDA_ERROR_NOT_SUPPORTED);
    Texture made = resource->resType == CU_RESOURCE_TYPE_ARRAY
                       ? *context.arrays.At(resource->res.array.hArray)
                       : LinearTexture(context, *resource);
    made.as_integer = (reading->flags & CU_TRSF_READ_AS_INTEGER) != 0;
    static CUtexObject last = 0;
    context.memory.textures[*texture = ++last] = made;
  });
}

CUresult cuArray3DCreate(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* layout) {
  return InContext([&](DriverContext& context) {
    const auto& [width, height, depth, format, channels, flags] = *layout;
    Require(height > 0 && flags == 0, CUDA_ERROR_NOT_SUPPORTED);
    Require(width > 0 && (channels == 1 || channels == 2 || channels == 4));
    Require(depth == 0 ? width <= 131072 && height <= 65536
                       : std::max({width, height, depth}) <= 16384);
    const std::size_t bytes =
        width * height * std::max<std::size_t>(depth, 1) * channels * ChannelBytes(format);
    Texture array{context.memory.Allocate(bytes).start,
                  bytes,
                  format,
                  ChannelBytes(format),
                  channels,
                  false,
                  {width, height}};
    if (depth > 0) array.extents.push_back(depth);
    *handle = context.arrays.Add(std::make_shared<Texture>(array));
  });
}

CUresult cuArrayDestroy(CUarray handle) {
  return InContext([&](DriverContext& context) {
    context.Finish();
    context.memory.Free(context.arrays.At(handle)->address);
    context.arrays.Remove(handle);
  });
}

// Only fills a whole array from dense device memory.
CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) {
  return InContext([&](DriverContext& context) {
    Require(
        copy->srcMemoryType == CU_MEMORYTYPE_DEVICE && copy->dstMemoryType == CU_MEMORYTYPE_ARRAY,
        CUDA_ERROR_NOT_SUPPORTED);
    const Texture& array = *context.arrays.At(copy->dstArray);
    Require(copy->WidthInBytes == array.extents[0] * array.channels * array.channel_bytes);
    Require(copy->Height == array.extents[1] && copy->srcHeight == copy->Height);
    Require(copy->srcPitch == copy->WidthInBytes &&
            copy->WidthInBytes * copy->Height * copy->Depth == array.bytes);
    context.Finish();
    std::memcpy(RangeOf(context, array.address, array.bytes),
                RangeOf(context, copy->srcDevice, array.bytes), array.bytes);
  });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return InContext(
      [&](DriverContext& context) { Require(context.memory.textures.erase(texture) == 1); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
