// The cards that the stand-in pretends to have.
#pragma once

#include <cstddef>

namespace standin {

constexpr unsigned max_threads = 1024, max_block_z = 64;
constexpr unsigned max_grid_x = 0x7fffffff, max_grid_yz = 65535;
// A kernel has to opt in to more shared memory than this.
constexpr int default_shared_bytes = 48 << 10;
constexpr int largest_shared_bytes = 227 << 10;

struct Card {
  int capability;
  const char* name;
  int multiprocessors, shared_bytes;
};

const Card& card();
int driver_version();
size_t total_memory();
// The device of this thread's context, or -1 if it has none.
int current_device();

}  // namespace standin
