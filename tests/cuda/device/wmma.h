// nvcuda::wmma, for floats. The driver does the work, as it is compiled once and optimised well.
#pragma once

#include "halves.h"
#include "runtime.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

template <class Stored, standin::Format stored_as>
struct Storage {
  using Element = Stored;
  static constexpr standin::Format format = stored_as;
};
template <class T> struct StorageOf;
template <> struct StorageOf<float> : Storage<float, standin::Format::f32> {};
template <> struct StorageOf<precision::tf32> : Storage<float, standin::Format::tf32> {};
template <standin::Format f> struct StorageOf<standin::Half<f>> : Storage<standin::Half<f>, f> {};

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment : StorageOf<T> {
  static constexpr int rows = __is_same(Use, matrix_b) ? k : m;
  static constexpr int columns = __is_same(Use, matrix_a) ? k : n;
  static constexpr int num_elements = rows * columns / standin::warp_size;
  static constexpr layout_t layout = __is_same(Layout, col_major) ? mem_col_major : mem_row_major;

  typename StorageOf<T>::Element x[num_elements];

  // A fragment that is used before it is filled gives NaN.
  fragment() { __builtin_memset(x, 0xff, sizeof x); }
};

// Ties round away from zero, as in PTX's cvt.rna.
inline float __float_to_tf32(float value) {
  if (value != value) return value;
  return __builtin_bit_cast(float, (__builtin_bit_cast(unsigned, value) + 0x1000) & ~0x1fffu);
}

void fill_fragment(auto& tile, auto value) {
  for (auto& element : tile.x) element = value;
}

template <class F>
[[gnu::noinline]] void transfer(standin::WarpOperation operation, const F& tile, const void* memory,
                                unsigned stride, layout_t layout) {
  standin::TileTransfer request{const_cast<F&>(tile).x, memory, stride, F::rows, F::columns,
                                F::format, layout == mem_col_major};
  standin::sync_warp(operation, &request);
}

template <class F>
void load_matrix_sync(F& tile, const void* memory, unsigned stride, layout_t layout = F::layout) {
  transfer(standin::load_tile, tile, memory, stride, layout);
}

void store_matrix_sync(void* memory, const auto& tile, unsigned stride, layout_t layout) {
  transfer(standin::store_tile, tile, memory, stride, layout);
}

template <class A, class B, class C>
[[gnu::noinline]] void mma_sync(C& d, const A& a, const B& b, const C& c) {
  standin::TileProduct request{d.x, a.x, b.x, c.x, C::rows, C::columns, A::columns,
                               A::format, C::format};
  standin::sync_warp(standin::multiply_tiles, &request);
}

}  // namespace nvcuda::wmma
