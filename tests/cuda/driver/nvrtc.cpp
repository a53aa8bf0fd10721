// A libnvrtc that asks the real one, remembers its answers, and keeps the source with the PTX.
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <vector>

#include "common.h"

using namespace standin;

struct _nvrtcProgram {
  std::string source, log, ptx;
};

namespace {

void* real_function(const char* name) {
  static void* library = dlopen(REAL_NVRTC, RTLD_LAZY | RTLD_DEEPBIND);
  void* function = library ? dlsym(library, name) : nullptr;
  if (!function) fail(std::string("cannot load ") + name + " from " REAL_NVRTC);
  return function;
}
#define REAL(name) reinterpret_cast<decltype(&name)>(real_function(#name))

// CubeCL defines its vector types in an order that changes from run to run, so those lines are
// sorted.
std::string cache_key(const std::string& source) {
  size_t end_of_types = std::min(source.find("struct info_st"), source.size());
  std::istringstream types(source.substr(0, end_of_types));
  std::vector<std::string> lines;
  for (std::string line; std::getline(types, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  std::string key;
  for (const auto& line : lines) key += line + '\n';
  return key + source.substr(end_of_types);
}

std::string fetch(nvrtcProgram program, auto get_size, auto get_text) {
  size_t size = 1;
  get_size(program, &size);
  std::string text(size, '\0');
  get_text(program, text.data());
  return text.c_str();
}

// Leaves the log in `stem`.log and, if the source compiles, the PTX in `stem`.ptx.
void compile(const std::string& source, std::vector<const char*> options, const std::string& stem) {
  // This only makes the assembler report registers and spills.
  options.push_back("--ptxas-options=-v");
  nvrtcProgram program;
  nvrtcResult result = REAL(nvrtcCreateProgram)(&program, source.c_str(), nullptr, 0, {}, {});
  if (result == NVRTC_SUCCESS)
    result = REAL(nvrtcCompileProgram)(program, options.size(), options.data());
  if (result == NVRTC_SUCCESS) {
    std::string ptx = fetch(program, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX));
    ptx.append(source_mark).append(replace_all("\n" + source, "\n", "\n//"));
    write_file(stem + ".ptx", ptx);
  } else if (result != NVRTC_ERROR_COMPILATION) {
    fail(std::string("NVRTC answered ") + REAL(nvrtcGetErrorString)(result));
  }
  write_file(stem + ".log", fetch(program, REAL(nvrtcGetProgramLogSize), REAL(nvrtcGetProgramLog)));
  REAL(nvrtcDestroyProgram)(&program);
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) { return REAL(nvrtcVersion)(major, minor); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::string key = cache_key(program->source);
  for (int i = 0; i < count; i++) key.append("\n").append(options[i]);
  std::string stem = PTX_CACHE "/" + digest(key);
  if (!exists(stem + ".log")) compile(program->source, {options, options + count}, stem);
  program->log = read_file(stem + ".log");

  std::string name = between(between(program->source, "__launch_bounds__", "\n"), ")", " ");
  if (!exists(stem + ".ptx")) {
    log_event("reject " + name);
    return NVRTC_ERROR_COMPILATION;
  }
  program->ptx = read_file(stem + ".ptx");
  log_event("compile " + name + " registers=" + between(program->log, "Used ", " ") +
            " spilled=" + between(program->log, "stack frame, ", " "));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  *size = program->ptx.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) {
  std::strcpy(ptx, program->ptx.c_str());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::strcpy(log, program->log.c_str());
  return NVRTC_SUCCESS;
}
