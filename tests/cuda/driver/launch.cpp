// Loading PTX and launching kernels, with the checks that a real driver makes.
#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "common.h"
#include "devices.h"
#include "host_compiler.h"
#include "scheduler.h"

using namespace standin;

struct CUfunc_st {
  std::string name, source;
  bool skipped;
  unsigned shared_bytes = default_shared_bytes;
  Entry entry = nullptr;
};

// CubeCL puts one kernel in each module.
struct CUmod_st {
  CUfunc_st kernel;
};

namespace {

// CUDA 11.0 has PTX 7.0, and they rise together, except that CUDA 12.6 brought no new PTX.
bool driver_reads(const std::string& ptx_version) {
  int major = driver_version() / 1000, minor = driver_version() % 1000 / 10;
  std::pair newest{major - 4, major == 12 && minor >= 6 ? minor - 1 : minor};
  std::pair<int, int> given;
  std::sscanf(ptx_version.c_str(), "%d.%d", &given.first, &given.second);
  return given <= newest;
}

// A target such as "90a" runs on that capability alone.
bool card_runs(const std::string& target) {
  int capability = std::stoi(target);
  return target.ends_with('a') ? capability == card().capability : capability <= card().capability;
}

bool is_named_by(const char* setting, const std::string& kernel) {
  std::string part = text_setting(setting);
  return !part.empty() && contains(kernel, part);
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  std::string_view ptx = static_cast<const char*>(image);
  size_t mark = ptx.find(source_mark);
  if (mark == ptx.npos) fail("this PTX is not the stand-in's: clear CubeCL's cache");
  if (!driver_reads(between(ptx, "\n.version ", "\n"))) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (!card_runs(between(ptx, "\n.target sm_", "\n"))) return CUDA_ERROR_INVALID_PTX;
  std::string name = between(ptx, ".entry ", "(");
  std::string source = replace_all(ptx.substr(mark + source_mark.size()), "\n//", "\n");
  bool skipped = !runs_on_host(source) || is_named_by("STANDIN_SKIP", name);
  *module = new CUmod_st{{name, source, skipped}};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
  if (module->kernel.name != name) return CUDA_ERROR_NOT_FOUND;
  *kernel = &module->kernel;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute which, int value) {
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    fail("function attribute " + std::to_string(which) + " is not implemented");
  if (value > card().shared_bytes) return CUDA_ERROR_INVALID_VALUE;
  kernel->shared_bytes = value;
  return CUDA_SUCCESS;
}

// Only kernels that are skipped take a tensor map.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType, cuuint32_t, void*,
                                const cuuint64_t*, const cuuint64_t*, const cuuint32_t*,
                                const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  // The caller's map may be less aligned than this toolkit's header declares.
  std::fill_n(reinterpret_cast<volatile char*>(map), sizeof *map, 0);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream, void** arguments, void**) {
  auto within = [](size_t size, size_t limit) { return 0 < size && size <= limit; };
  bool fits = within(grid_x, max_grid_x) && within(grid_y, max_grid_yz) &&
              within(grid_z, max_grid_yz) && within(block_z, max_block_z) &&
              within(size_t{block_x} * block_y * block_z, max_threads) &&
              shared_bytes <= kernel->shared_bytes;
  if (!fits) return CUDA_ERROR_INVALID_VALUE;

  static std::mutex one_at_a_time;
  std::lock_guard lock(one_at_a_time);
  log_event((kernel->skipped ? "skip " : "launch ") + kernel->name);
  if (kernel->skipped || !number_setting("STANDIN_EXECUTE", 1)) return CUDA_SUCCESS;
  if (!kernel->entry) {
    bool corrupt = is_named_by("STANDIN_CORRUPT", kernel->name);
    kernel->entry = compile_for_host(kernel->name, kernel->source, corrupt);
  }
  run({kernel->name.c_str(), kernel->entry, arguments, {grid_x, grid_y, grid_z},
       {block_x, block_y, block_z}, shared_bytes});
  return CUDA_SUCCESS;
}
