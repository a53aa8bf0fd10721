// Runs a grid on the calling thread: one block at a time, with a fiber for each of its threads.
#pragma once

#include <string>

#include "../device/runtime.h"

namespace standin {

using Entry = void (*)(void** arguments);

struct Launch {
  const char* name;
  Entry entry;
  void** arguments;
  Dim3 grid, block;
  unsigned shared_bytes;
};

// Only one launch may run at a time.
void run(const Launch& launch);
const Launch& running_launch();
[[noreturn]] void fail_in_kernel(const std::string& problem);

}  // namespace standin
