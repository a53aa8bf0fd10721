// CUDA's functions of ordinary floats and integers.
#pragma once

#define UNARY(name)                                             \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(trunc) UNARY(sqrt) UNARY(erf)
UNARY(exp) UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(tanh)
#undef UNARY

inline float rsqrt(float x) { return 1 / sqrt(x); }
inline float powf(float x, float y) { return __builtin_powf(x, y); }
inline double pow(double x, double y) { return __builtin_pow(x, y); }
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }

// A GPU approximates these, and here they are exact.
inline float __expf(float x) { return exp(x); }
inline float __logf(float x) { return log(x); }
inline float __sinf(float x) { return sin(x); }
inline float __cosf(float x) { return cos(x); }
inline float __tanhf(float x) { return tanh(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }

inline float __fsqrt_rn(float x) { return sqrt(x); }
inline float __frsqrt_rn(float x) { return 1 / sqrt(double(x)); }
inline float __frcp_rn(float x) { return 1 / x; }

inline float abs(float x) { return __builtin_fabsf(x); }
auto abs(auto x) { return x < 0 ? -x : x; }
// As on a GPU, a NaN loses to any number.
auto max(auto x, auto y) { return x > y || y != y ? x : y; }
auto min(auto x, auto y) { return x < y || y != y ? x : y; }

inline int __mulhi(int x, int y) { return static_cast<long>(x) * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned long>(x) * y >> 32; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned __int128>(x) * y >> 64;
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }

// Threads take turns, so a plain update is atomic.
#define ATOMIC(name, updated)    \
  template <class T>             \
  T name(T* place, auto value) { \
    T old = *place;              \
    *place = updated;            \
    return old;                  \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicExch, value)
#undef ATOMIC
