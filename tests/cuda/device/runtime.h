// What a kernel on the CPU asks of the driver.
// No header in this folder includes a standard one, as that would be parsed again for each kernel.
#pragma once

namespace standin {

struct Dim3 {
  unsigned x, y, z;
};

constexpr int warp_size = 32;

// An operation of a whole warp. It runs once, when all lanes have asked for it, and is given each
// lane's request. A lane that has returned from the kernel has a null request.
using WarpOperation = void (*)(void* const* requests);

void sync_block();
void sync_warp(WarpOperation operation, void* request);

enum class Format { f16, bf16, tf32, f32 };

// A request to move a wmma fragment. The lanes hold equal runs of the tile, in row-major order.
struct TileTransfer {
  void* fragment;
  const void* memory;
  unsigned stride;
  int rows, columns;
  Format format;
  bool column_major;
};
void load_tile(void* const* requests);
void store_tile(void* const* requests);

struct TileProduct {
  void* d;
  const void *a, *b, *c;
  int m, n, k;
  Format input, output;
};
void multiply_tiles(void* const* requests);

// A request for a PTX instruction, with the addresses of its operands in the instruction's order.
struct Instruction {
  Format format;
  bool transposed;
  int count;
  const void* operands[14];
};
void mma(void* const* requests);
void ldmatrix(void* const* requests);
void stmatrix(void* const* requests);

}  // namespace standin

extern "C" {
extern standin::Dim3 threadIdx, blockIdx, blockDim, gridDim;
extern unsigned char dynamic_shared_mem[];
}
