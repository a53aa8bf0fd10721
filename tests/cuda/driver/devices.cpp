// The driver's calls for devices, contexts and errors.
#include "devices.h"

#include <cuda.h>

#include <cstdio>

#include "../device/runtime.h"
#include "common.h"

using namespace standin;

namespace {

// A context is its device's number plus one, so that none is null.
thread_local CUcontext current_context;

int device_count() { return number_setting("STANDIN_DEVICES", 1); }

struct Error {
  CUresult code;
  const char *name, *text;
};

#define ERROR(name, text) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, text}
constexpr Error errors[] = {
    ERROR(INVALID_VALUE, "invalid argument"),
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    ERROR(INVALID_DEVICE, "invalid device ordinal"),
    ERROR(INVALID_CONTEXT, "invalid device context"),
    ERROR(INVALID_PTX, "a PTX JIT compilation failed"),
    ERROR(UNSUPPORTED_PTX_VERSION, "the provided PTX was compiled with an unsupported toolchain."),
    ERROR(NOT_FOUND, "named symbol not found"),
};

CUresult describe(CUresult code, const char* Error::*part, const char** description) {
  for (const Error& error : errors) {
    if (error.code != code) continue;
    *description = error.*part;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

int attribute(CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return card().capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return card().capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return card().multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return card().shared_bytes;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return warp_size;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return max_threads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return max_block_z;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return max_grid_x;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return max_grid_yz;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return 1;
    default: fail("device attribute " + std::to_string(which) + " is not implemented");
  }
}

}  // namespace

const Card& standin::card() {
  static constexpr Card cards[] = {
      {75, "Stand-in T4", 40, 64 << 10},
      {80, "Stand-in A100", 108, 163 << 10},
      {90, "Stand-in H100", 132, largest_shared_bytes},
  };
  static const long capability = number_setting("STANDIN_CAPABILITY", 80);
  for (const Card& card : cards)
    if (card.capability == capability) return card;
  fail("STANDIN_CAPABILITY must be 75, 80 or 90");
}

int standin::driver_version() { return number_setting("STANDIN_DRIVER_VERSION", CUDA_VERSION); }

size_t standin::total_memory() { return number_setting("STANDIN_MEMORY_MIB", 8192) << 20; }

int standin::current_device() { return reinterpret_cast<intptr_t>(current_context) - 1; }

CUresult cuInit(unsigned) { return device_count() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }

CUresult cuDriverGetVersion(int* version) {
  *version = driver_version();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  return describe(code, &Error::name, name);
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return describe(code, &Error::text, text);
}

CUresult cuDeviceGetCount(int* count) {
  *count = device_count();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  if (ordinal < 0 || ordinal >= device_count()) return CUDA_ERROR_INVALID_DEVICE;
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "%s", card().name);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  *value = attribute(which);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  *bytes = total_memory();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(intptr_t{device} + 1);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}
