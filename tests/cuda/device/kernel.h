// The part of CUDA C++ that CubeCL writes, for g++. NVRTC has already checked the kernel, so this
// may accept more than CUDA does.
#pragma once

#include "functions.h"
#include "halves.h"
#include "runtime.h"
#include "warp.h"
#include "wmma.h"

#define __global__
#define __device__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(threads)
// A GPU moves at most 16 bytes at once, so it asks no more alignment of a wider vector.
#define __align__(bytes) __attribute__((aligned(bytes < 16 ? bytes : 16)))

using size_t = unsigned long;
using uint3 = standin::Dim3;
constexpr int warpSize = standin::warp_size;

inline uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return {x, y, z}; }
inline void __syncthreads() { standin::sync_block(); }
inline void __threadfence() {}

inline size_t __cvta_generic_to_shared(const void* address) {
  return static_cast<const unsigned char*>(address) - dynamic_shared_mem;
}

namespace standin {

template <size_t...>
struct Indices {};

template <class... Parameters>
void call(void (*kernel)(Parameters...), void** arguments) {
  [&]<size_t... i>(Indices<i...>) {
    kernel(*static_cast<Parameters*>(arguments[i])...);
  }(Indices<__integer_pack(sizeof...(Parameters))...>{});
}

// This takes the place of an `asm` statement.
template <class... Operands>
void execute(WarpOperation operation, Format format, bool transposed, Operands&... operands) {
  Instruction request{format, transposed, sizeof...(operands), {&operands...}};
  sync_warp(operation, &request);
}

// An assignment through this flips a fraction bit of the last element. In f32 and bf16 that is the
// highest one, so any value but zero is wrong by a quarter to a half.
template <class T>
struct Corrupted {
  T& place;
  void operator=(const T& value) {
    place = value;
    reinterpret_cast<unsigned char*>(&place)[sizeof(T) - 2] ^= 0x40;
  }
};

}  // namespace standin
