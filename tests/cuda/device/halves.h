// The 16-bit floats and their pairs. Each operation is done in f32, then rounded to nearest even.
#pragma once

#include "functions.h"
#include "runtime.h"

namespace standin {

inline unsigned short round_to_bf16(float value) {
  if (value != value) return 0x7fff;
  unsigned bits = __builtin_bit_cast(unsigned, value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <Format format>
struct Half {
  unsigned short bits;

  Half() = default;
  Half(auto value) {
    if constexpr (format == Format::bf16) bits = round_to_bf16(value);
    else bits = __builtin_bit_cast(unsigned short, _Float16(float(value)));
  }
  operator float() const {
    if constexpr (format == Format::bf16) return __builtin_bit_cast(float, unsigned(bits) << 16);
    else return __builtin_bit_cast(_Float16, bits);
  }
};

template <Format format>
struct alignas(4) Pair {
  Half<format> x, y;
};

#define OPERATOR(op)                                                                               \
  template <Format f> Half<f> operator op(Half<f> a, Half<f> b) { return float(a) op float(b); }   \
  template <Format f> Pair<f> operator op(Pair<f> a, Pair<f> b) {                                  \
    return {a.x op b.x, a.y op b.y};                                                               \
  }                                                                                                \
  template <Format f> Half<f>& operator op##=(Half<f>& a, Half<f> b) { return a = a op b; }        \
  template <Format f> Pair<f>& operator op##=(Pair<f>& a, Pair<f> b) { return a = a op b; }
OPERATOR(+) OPERATOR(-) OPERATOR(*) OPERATOR(/)
#undef OPERATOR

template <Format f> Half<f> operator-(Half<f> a) { return -float(a); }
template <Format f> Pair<f> operator-(Pair<f> a) { return {-a.x, -a.y}; }

#define UNARY(name)                                                                                \
  template <Format f> Half<f> h##name(Half<f> a) { return name(float(a)); }                        \
  template <Format f> Pair<f> h2##name(Pair<f> a) { return {h##name(a.x), h##name(a.y)}; }
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(trunc) UNARY(sqrt) UNARY(rsqrt)
UNARY(exp) UNARY(log) UNARY(sin) UNARY(cos)
#undef UNARY

#define BINARY(name)                                                                               \
  template <Format f> Half<f> __h##name(Half<f> a, Half<f> b) { return name(float(a), float(b)); } \
  template <Format f> Pair<f> __h##name##2(Pair<f> a, Pair<f> b) {                                 \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                             \
  }
BINARY(max) BINARY(min)
#undef BINARY

template <Format f> bool __hisnan(Half<f> a) { return isnan(a); }
template <Format f> bool __hisinf(Half<f> a) { return isinf(a); }

}  // namespace standin

using __half = standin::Half<standin::Format::f16>;
using __half2 = standin::Pair<standin::Format::f16>;
using __nv_bfloat16 = standin::Half<standin::Format::bf16>;
using __nv_bfloat162 = standin::Pair<standin::Format::bf16>;
