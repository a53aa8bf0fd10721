// The warp-wide matrix operations: those of nvcuda::wmma, and PTX's mma, ldmatrix and stmatrix.
#include <immintrin.h>

#include <cstdint>
#include <cstring>

#include "scheduler.h"

namespace standin {
namespace {

constexpr int largest_tile = 32 * 16;

int bytes_of(Format format) { return format == Format::f16 || format == Format::bf16 ? 2 : 4; }

// The requests of all the lanes.
template <class Request>
struct Lanes {
  void* const* requests;

  explicit Lanes(void* const* all) : requests(all) {
    for (int lane = 0; lane < warp_size; lane++)
      if (!requests[lane]) fail_in_kernel("a matrix operation lacks some lanes of its warp");
  }
  const Request& operator[](int lane) const { return *static_cast<Request*>(requests[lane]); }
};

// Tensor cores ignore the bits that tf32 lacks, so a value that was not rounded is truncated.
void widen(const void* packed, Format format, int count, float* wide) {
  for (int i = 0; i < count; i += 8) {
    const char* from = static_cast<const char*>(packed) + i * bytes_of(format);
    __m256 values;
    if (bytes_of(format) == 4) {
      values = _mm256_loadu_ps(reinterpret_cast<const float*>(from));
      if (format == Format::tf32) values = __m256(__m256i(values) & _mm256_set1_epi32(~0x1fff));
    } else {
      __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
      values = format == Format::f16 ? _mm256_cvtph_ps(halves)
                                     : __m256(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
    }
    _mm256_storeu_ps(wide + i, values);
  }
}

// Adds a times b to c. All are row-major, m is a multiple of 8, and so is n.
void accumulate(const float* a, const float* b, float* c, int m, int n, int k) {
  for (int top = 0; top < m; top += 8) {
    for (int left = 0; left < n; left += 8) {
      __m256 sums[8];
      for (int row = 0; row < 8; row++) sums[row] = _mm256_loadu_ps(c + (top + row) * n + left);
      for (int i = 0; i < k; i++) {
        __m256 right = _mm256_loadu_ps(b + i * n + left);
#pragma GCC unroll 8
        for (int row = 0; row < 8; row++) sums[row] += a[(top + row) * k + i] * right;
      }
      for (int row = 0; row < 8; row++) _mm256_storeu_ps(c + (top + row) * n + left, sums[row]);
    }
  }
}

// A tile's rows and its lanes' shares are multiples of 8 bytes, and too short to be worth a call.
void copy_words(void* to, const void* from, int bytes) {
  for (int i = 0; i < bytes; i += 8)
    std::memcpy(static_cast<char*>(to) + i, static_cast<const char*>(from) + i, 8);
}

// Copies between the tile in memory and a packed, row-major one.
template <class Element, bool store>
void move_elements(const TileTransfer tile, void* scratch) {
  auto* packed = static_cast<Element*>(scratch);
  auto* memory = static_cast<Element*>(const_cast<void*>(tile.memory));
  size_t stride = tile.stride;
  for (int row = 0; row < tile.rows; row++, packed += tile.columns) {
    if (!tile.column_major) {
      Element* line = memory + row * stride;
      copy_words(store ? line : packed, store ? packed : line, tile.columns * sizeof(Element));
      continue;
    }
#pragma GCC unroll 8
    for (int column = 0; column < tile.columns; column++) {
      Element& place = memory[column * stride + row];
      if constexpr (store) place = packed[column];
      else packed[column] = place;
    }
  }
}

template <bool store>
void move_tile(Lanes<TileTransfer> lanes) {
  const TileTransfer& tile = lanes[0];
  for (int lane = 1; lane < warp_size; lane++)
    if (lanes[lane].memory != tile.memory || lanes[lane].stride != tile.stride)
      fail_in_kernel("the lanes of a warp disagree on a wmma tile's address or stride");
  if (reinterpret_cast<uintptr_t>(tile.memory) % 32)
    fail_in_kernel("a wmma tile is not aligned to 32 bytes");
  if (tile.stride * bytes_of(tile.format) % 16)
    fail_in_kernel("a wmma tile's stride is not a multiple of 16 bytes");

  alignas(uint32_t) char packed[largest_tile * sizeof(float)];
  int share = tile.rows * tile.columns / warp_size * bytes_of(tile.format);
  if constexpr (store)
    for (int lane = 0; lane < warp_size; lane++)
      copy_words(packed + lane * share, lanes[lane].fragment, share);
  if (bytes_of(tile.format) == 2) move_elements<uint16_t, store>(tile, packed);
  else move_elements<uint32_t, store>(tile, packed);
  if constexpr (!store)
    for (int lane = 0; lane < warp_size; lane++)
      copy_words(lanes[lane].fragment, packed + lane * share, share);
}

void gather(Lanes<TileProduct> lanes, const void* TileProduct::*which, Format format, int count,
            float* wide) {
  char packed[largest_tile * sizeof(float)];
  int share = count / warp_size * bytes_of(format);
  for (int lane = 0; lane < warp_size; lane++)
    copy_words(packed + lane * share, lanes[lane].*which, share);
  widen(packed, format, count, wide);
}

template <class T>
T& operand(const Instruction& instruction, int number) {
  return *static_cast<T*>(const_cast<void*>(instruction.operands[number]));
}

// In each 8 by 8 matrix, a lane holds two neighbours in row lane / 4. Lanes 8i to 8i + 7 give the
// addresses of the rows of matrix i.
template <bool store>
void move_matrices(Lanes<Instruction> lanes) {
  int matrices = lanes[0].count - 1;
  int address = store ? 0 : matrices, first_register = store ? 1 : 0;
  for (int matrix = 0; matrix < matrices; matrix++) {
    uint16_t* rows[8];
    for (int row = 0; row < 8; row++) {
      size_t offset = operand<uint32_t>(lanes[8 * matrix + row], address);
      if (offset % 16 || offset + 16 > running_launch().shared_bytes)
        fail_in_kernel("a row of ldmatrix or stmatrix is misaligned or outside shared memory");
      rows[row] = reinterpret_cast<uint16_t*>(dynamic_shared_mem + offset);
    }
    for (int lane = 0; lane < warp_size; lane++) {
      uint16_t* held = &operand<uint16_t>(lanes[lane], first_register + matrix);
      for (int i = 0; i < 2; i++) {
        int row = lane / 4, column = lane % 4 * 2 + i;
        uint16_t& place = lanes[0].transposed ? rows[column][row] : rows[row][column];
        if constexpr (store) place = held[i];
        else held[i] = place;
      }
    }
  }
}

}  // namespace

void load_tile(void* const* requests) { move_tile<false>(Lanes<TileTransfer>(requests)); }
void store_tile(void* const* requests) { move_tile<true>(Lanes<TileTransfer>(requests)); }
void ldmatrix(void* const* requests) { move_matrices<false>(Lanes<Instruction>(requests)); }
void stmatrix(void* const* requests) { move_matrices<true>(Lanes<Instruction>(requests)); }

void multiply_tiles(void* const* requests) {
  Lanes<TileProduct> lanes(requests);
  const TileProduct& product = lanes[0];
  if (product.output != Format::f32) fail_in_kernel("only sums in f32 are implemented");
  int m = product.m, n = product.n, k = product.k;
  float a[largest_tile], b[largest_tile], c[largest_tile];
  gather(lanes, &TileProduct::a, product.input, m * k, a);
  gather(lanes, &TileProduct::b, product.input, k * n, b);
  gather(lanes, &TileProduct::c, product.output, m * n, c);
  accumulate(a, b, c, m, n, k);
  int share = m * n / warp_size;
  for (int lane = 0; lane < warp_size; lane++)
    copy_words(lanes[lane].d, c + lane * share, share * sizeof(float));
}

// The shape is m16n8. The operands are four registers of d, then a's and b's, then four of c.
// A register holds one word of the k dimension, which is one tf32 or two halves.
void mma(void* const* requests) {
  Lanes<Instruction> lanes(requests);
  constexpr int m = 16, n = 8, first_a = 4;
  Format format = lanes[0].format;
  int b_registers = (lanes[0].count - 8) / 3, a_registers = 2 * b_registers;
  int first_b = first_a + a_registers, first_c = first_b + b_registers;
  int words = 4 * b_registers, k = words * 4 / bytes_of(format);
  auto place_in_c = [](int lane, int i) {
    return (lane / 4 + i / 2 * 8) * n + lane % 4 * 2 + i % 2;
  };

  uint32_t a_rows[m * 8], b_columns[n * 8];
  float a[m * 16], b_transposed[n * 16], b[16 * n], c[m * n];
  for (int lane = 0; lane < warp_size; lane++) {
    int group = lane / 4, word = lane % 4;
    for (int i = 0; i < a_registers; i++)
      a_rows[(group + i % 2 * 8) * words + word + i / 2 * 4] =
          operand<uint32_t>(lanes[lane], first_a + i);
    for (int i = 0; i < b_registers; i++)
      b_columns[group * words + word + i * 4] = operand<uint32_t>(lanes[lane], first_b + i);
    for (int i = 0; i < 4; i++) c[place_in_c(lane, i)] = operand<float>(lanes[lane], first_c + i);
  }
  widen(a_rows, format, m * k, a);
  widen(b_columns, format, n * k, b_transposed);
  for (int row = 0; row < k; row++)
    for (int column = 0; column < n; column++) b[row * n + column] = b_transposed[column * k + row];
  accumulate(a, b, c, m, n, k);
  for (int lane = 0; lane < warp_size; lane++)
    for (int i = 0; i < 4; i++) operand<float>(lanes[lane], i) = c[place_in_c(lane, i)];
}

}  // namespace standin
