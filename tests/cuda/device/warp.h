// Shuffles and votes. CubeCL always names every lane, so the masks are ignored.
#pragma once

#include "runtime.h"

namespace standin {

inline unsigned lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warp_size;
}

template <class T>
struct Shuffle {
  T offered, received;
  unsigned source;

  static void run(void* const* requests) {
    for (int lane = 0; lane < warp_size; lane++) {
      auto* to = static_cast<Shuffle*>(requests[lane]);
      if (!to) continue;
      auto* from = to->source < warp_size ? static_cast<Shuffle*>(requests[to->source]) : to;
      // What a lane reads from one that is not running is undefined, and NaN makes that show.
      if (from) to->received = from->offered;
      else __builtin_memset(&to->received, 0xff, sizeof(T));
    }
  }
};

template <class T>
T shuffle(T value, unsigned source) {
  Shuffle<T> request{value, value, source};
  sync_warp(Shuffle<T>::run, &request);
  return request.received;
}

// Each request comes in as a lane's vote, and leaves as the bits of all the votes.
inline void ballot(void* const* requests) {
  unsigned votes = 0;
  for (int lane = 0; lane < warp_size; lane++)
    if (requests[lane]) votes |= *static_cast<unsigned*>(requests[lane]) << lane;
  for (int lane = 0; lane < warp_size; lane++)
    if (requests[lane]) *static_cast<unsigned*>(requests[lane]) = votes;
}

inline void only_wait(void* const*) {}

}  // namespace standin

inline void __syncwarp() { standin::sync_warp(standin::only_wait, nullptr); }

auto __shfl_sync(unsigned, auto value, unsigned source) {
  return standin::shuffle(value, source % standin::warp_size);
}
auto __shfl_xor_sync(unsigned, auto value, unsigned bits) {
  return standin::shuffle(value, standin::lane() ^ bits);
}
auto __shfl_up_sync(unsigned, auto value, unsigned distance) {
  return standin::shuffle(value, standin::lane() - distance);
}
auto __shfl_down_sync(unsigned, auto value, unsigned distance) {
  return standin::shuffle(value, standin::lane() + distance);
}

inline unsigned __ballot_sync(unsigned, bool vote) {
  unsigned request = vote;
  standin::sync_warp(standin::ballot, &request);
  return request;
}
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote); }
inline bool __all_sync(unsigned mask, bool vote) { return !__ballot_sync(mask, !vote); }
