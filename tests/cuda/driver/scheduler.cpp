#include "scheduler.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "common.h"
#include "devices.h"

// This much past the end of a block's shared memory is watched for writes.
constexpr size_t shared_margin = 1024;

standin::Dim3 threadIdx, blockIdx, blockDim, gridDim;
alignas(1024) unsigned char dynamic_shared_mem[standin::largest_shared_bytes + shared_margin];

// swapcontext would make a system call at each switch, and a matrix product makes many millions.
extern "C" [[gnu::visibility("hidden")]] void switch_stack(void** save, void* const* resume);
asm(R"(
  .pushsection .text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace standin {
namespace {

constexpr size_t stack_bytes = 1 << 20, page_bytes = 4096;

struct Fiber {
  void* stack;
  Dim3 index;
};

// The masks have a bit for each lane. A lane that is in none is running, or has returned.
struct Warp {
  unsigned ready, at_warp_barrier, at_block_barrier;
  WarpOperation operation;
  void* requests[warp_size];
};

const Launch* launch;
char* stacks;
void* caller_stack;
Fiber fibers[max_threads];
Warp warps[max_threads / warp_size];
unsigned warp_count, current;

void release_warp_barrier(Warp& warp) {
  if (warp.at_block_barrier) fail_in_kernel("part of a warp waits for lanes at __syncthreads");
  warp.operation(warp.requests);
  std::fill_n(warp.requests, warp_size, nullptr);
  std::swap(warp.ready, warp.at_warp_barrier);
}

bool release_block_barrier() {
  bool any = false;
  for (unsigned i = 0; i < warp_count; i++) {
    std::swap(warps[i].ready, warps[i].at_block_barrier);
    any |= warps[i].ready != 0;
  }
  return any;
}

// Switches to the next thread that can run, or to the caller when the block is done. Each warp goes
// as far as it can before the next starts, so that a missing __syncthreads tends to show.
void switch_to_next(void** save) {
  unsigned number = current / warp_size;
  while (!warps[number].ready) {
    if (warps[number].at_warp_barrier) {
      release_warp_barrier(warps[number]);
    } else if (++number == warp_count) {
      if (!release_block_barrier()) return switch_stack(save, &caller_stack);
      number = 0;
    }
  }
  unsigned& ready = warps[number].ready;
  current = number * warp_size + std::countr_zero(ready);
  ready &= ready - 1;
  threadIdx = fibers[current].index;
  switch_stack(save, &fibers[current].stack);
}

// A fiber serves the same thread of every block of every launch.
[[noreturn]] void serve() {
  while (true) {
    launch->entry(launch->arguments);
    switch_to_next(&fibers[current].stack);
  }
}

void make_fibers() {
  void* mapped = mmap(nullptr, max_threads * stack_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) fail("cannot map the fibers' stacks");
  stacks = static_cast<char*>(mapped);
  for (unsigned i = 0; i < max_threads; i++) {
    char* bottom = stacks + i * stack_bytes;
    mprotect(bottom, page_bytes, PROT_NONE);
    // The tops are staggered, or they would all compete for the same lines of the cache.
    auto** top = reinterpret_cast<void**>(bottom + stack_bytes - i % 64 * 320);
    // switch_stack pops six registers and returns, leaving the stack aligned as after a call.
    top[-2] = reinterpret_cast<void*>(serve);
    fibers[i].stack = top - 8;
  }
}

void run_block(unsigned threads) {
  unsigned char* margin = dynamic_shared_mem + launch->shared_bytes;
  std::memset(dynamic_shared_mem, 0xff, launch->shared_bytes + shared_margin);
  for (unsigned i = 0; i < warp_count; i++)
    warps[i].ready = (1ul << std::min<unsigned>(warp_size, threads - i * warp_size)) - 1;
  current = 0;
  switch_to_next(&caller_stack);
  if (std::count(margin, margin + shared_margin, 0xff) != shared_margin)
    fail_in_kernel("a write went past the end of shared memory");
}

}  // namespace

void run(const Launch& next) {
  if (!stacks) make_fibers();
  launch = &next;
  gridDim = next.grid;
  blockDim = next.block;
  unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  warp_count = (threads + warp_size - 1) / warp_size;
  for (unsigned i = 0; i < threads; i++)
    fibers[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) run_block(threads);
}

const Launch& running_launch() { return *launch; }

void fail_in_kernel(const std::string& problem) {
  fail(std::string("in the kernel ") + launch->name + ", " + problem);
}

void sync_block() {
  warps[current / warp_size].at_block_barrier |= 1u << current % warp_size;
  switch_to_next(&fibers[current].stack);
}

void sync_warp(WarpOperation operation, void* request) {
  Warp& warp = warps[current / warp_size];
  if (warp.at_warp_barrier && warp.operation != operation)
    fail_in_kernel("the lanes of a warp wait at different operations");
  warp.operation = operation;
  warp.requests[current % warp_size] = request;
  warp.at_warp_barrier |= 1u << current % warp_size;
  switch_to_next(&fibers[current].stack);
}

struct SourceLine {
  const char* file;
  unsigned number;
};

// g++'s alignment sanitizer calls this. Locals are let off, as a GPU keeps them in registers.
extern "C" void __ubsan_handle_type_mismatch_v1(const SourceLine* line, uintptr_t address) {
  if (address - reinterpret_cast<uintptr_t>(stacks) < max_threads * stack_bytes) return;
  fail_in_kernel(std::string("an access is misaligned at ") + line->file + ":" +
                 std::to_string(line->number));
}

}  // namespace standin
