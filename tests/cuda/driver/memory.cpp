// Device memory, which is the host's, and copies to and from it.
#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "common.h"
#include "devices.h"

using namespace standin;

namespace {

struct Allocation {
  size_t bytes;
  int device;
};

std::mutex mutex;
// This is never destroyed, because CubeCL's threads still run while the process exits.
auto& allocations = *new std::map<CUdeviceptr, Allocation>;

constexpr size_t chunk_bytes = 8 << 20;

// Each side of an allocation has a chunk that faults when it is touched.
size_t reserved_bytes(size_t bytes) { return bytes + 2 * chunk_bytes; }

// Bytes of all ones are NaN in every float format.
int make_nan_file() {
  int file = memfd_create("nan", MFD_CLOEXEC);
  std::string ones(chunk_bytes, '\xff');
  if (write(file, ones.data(), chunk_bytes) != chunk_bytes) fail("cannot make a file of NaN");
  return file;
}

// One file is mapped over and over, copy-on-write, so that a page costs nothing until it is used.
CUdeviceptr map_nan(size_t bytes) {
  static const int file = make_nan_file();
  constexpr int flags = MAP_PRIVATE | MAP_NORESERVE;
  void* reserved = mmap(nullptr, reserved_bytes(bytes), PROT_NONE, flags | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) fail("cannot reserve device memory");
  char* start = static_cast<char*>(reserved) + chunk_bytes;
  for (size_t done = 0; done < bytes; done += chunk_bytes) {
    size_t size = std::min(chunk_bytes, bytes - done);
    if (mmap(start + done, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0) == MAP_FAILED)
      fail("cannot map device memory");
  }
  return reinterpret_cast<CUdeviceptr>(start);
}

size_t free_bytes() {
  size_t free = total_memory();
  for (const auto& [start, allocation] : allocations)
    if (allocation.device == current_device()) free -= allocation.bytes;
  return free;
}

bool is_allocated(CUdeviceptr start, size_t bytes) {
  std::lock_guard lock(mutex);
  auto found = allocations.upper_bound(start);
  if (found == allocations.begin()) return false;
  --found;
  return start + bytes <= found->first + found->second.bytes;
}

}  // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  if (current_device() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  std::lock_guard lock(mutex);
  *free = free_bytes();
  *total = total_memory();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  if (current_device() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  std::lock_guard lock(mutex);
  if (bytes > free_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
  *start = map_nan(bytes);
  allocations[*start] = {bytes, current_device()};
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr start) {
  std::lock_guard lock(mutex);
  auto freed = allocations.extract(start);
  if (!freed) return CUDA_ERROR_INVALID_VALUE;
  munmap(reinterpret_cast<void*>(start - chunk_bytes), reserved_bytes(freed.mapped().bytes));
  return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr* start, size_t bytes, CUstream) {
  return cuMemAlloc(start, bytes);
}

CUresult cuMemFreeAsync(CUdeviceptr start, CUstream) { return cuMemFree(start); }

CUresult cuMemAllocHost(void** start, size_t bytes) {
  return posix_memalign(start, getpagesize(), bytes) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* start) {
  std::free(start);
  return CUDA_SUCCESS;
}

// CubeCL copies only between the host and a device, and never from an offset in x or y.
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream) {
  size_t width = copy->WidthInBytes, height = copy->Height;
  if (width == 0 || height == 0) return CUDA_SUCCESS;
  bool upload = copy->dstMemoryType == CU_MEMORYTYPE_DEVICE;
  CUdeviceptr device = upload ? copy->dstDevice : copy->srcDevice;
  size_t pitch = upload ? copy->dstPitch : copy->srcPitch;
  if (pitch < width || !is_allocated(device, (height - 1) * pitch + width))
    return CUDA_ERROR_INVALID_VALUE;

  log_event((upload ? "upload " : "read ") + std::to_string(width * height));
  char* on_device = reinterpret_cast<char*>(device);
  char* to = upload ? on_device : static_cast<char*>(copy->dstHost);
  const char* from = upload ? static_cast<const char*>(copy->srcHost) : on_device;
  for (size_t row = 0; row < height; row++)
    std::memcpy(to + row * copy->dstPitch, from + row * copy->srcPitch, width);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  CUDA_MEMCPY2D copy{.srcHost = from, .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = to,
                     .dstPitch = bytes, .WidthInBytes = bytes, .Height = 1};
  return cuMemcpy2DAsync(&copy, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CUDA_MEMCPY2D copy{.srcDevice = from, .srcPitch = bytes, .dstMemoryType = CU_MEMORYTYPE_HOST,
                     .dstHost = to, .WidthInBytes = bytes, .Height = 1};
  return cuMemcpy2DAsync(&copy, stream);
}
