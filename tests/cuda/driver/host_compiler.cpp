#include "host_compiler.h"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>

#include "common.h"

namespace standin {
namespace {

// The driver answers the alignment sanitizer's calls itself. Generated code puns types freely.
const std::string command =
    "g++ -std=c++20 -O1 -march=x86-64-v3 -w -Wno-narrowing -fmax-errors=5 -fno-strict-aliasing "
    "-fwrapv -fno-exceptions -fno-math-errno -fsanitize=alignment -fvisibility-inlines-hidden "
    "-fno-semantic-interposition -shared -fPIC -nodefaultlibs";

// Returns a call that does what an `asm` statement does.
std::string replace_assembly(const std::string& statement) {
  std::string opcode = between(statement, "\"", "\"");
  std::string operation = opcode.substr(0, opcode.find('.'));
  std::string format = "bf16";
  if (operation == "mma" && opcode.ends_with(".f32")) format = between(opcode, ".col.f32.", ".");
  else if (!opcode.ends_with(".b16")) fail("the instruction " + opcode + " is not implemented");

  std::string call = "standin::execute(standin::" + operation + ", standin::Format::" + format +
                     (contains(opcode, ".trans") ? ", true" : ", false");
  for (size_t at = 0; (at = statement.find("\"(", at)) != statement.npos; at++)
    call += ", " + between(statement.substr(at), "(", ")");
  return call + ");";
}

// Makes a line go wrong if it stores to a buffer of floats. Wrong integers would be wild indices.
std::string corrupt_store(const std::string& line, const std::string& source) {
  if (!line.starts_with("buffer_")) return line;
  size_t end_of_type = source.find("* " + line.substr(0, line.find('[')));
  std::string type = between(source.substr(source.rfind(' ', end_of_type)), " ", "*");
  size_t assignment = line.find(" = ");
  if (!(contains(type, "float") || contains(type, "half")) || assignment == line.npos) return line;
  return "standin::Corrupted<" + type + ">{" + line.substr(0, assignment) + "}" +
         line.substr(assignment);
}

std::string translate(const std::string& name, const std::string& source, bool corrupt) {
  std::string host = "#include \"kernel.h\"\n";
  std::istringstream lines(source);
  for (std::string line, previous; std::getline(lines, line);) {
    if (line.starts_with("#include")) continue;
    if (contains(line, "asm volatile(")) {
      for (std::string more; !line.ends_with(");") && std::getline(lines, more);) line += more;
      line = replace_assembly(line);
    }
    // CubeCL's `mma` kernels pass results between a warp's lanes through a recast pointer to shared
    // memory, with no barrier. They count on the lanes running in step, which here they do not.
    if (line.starts_with("_tmp_") && contains(previous, "(shared_memory_"))
      line = "__syncwarp(); " + line + " __syncwarp();";
    previous = line;
    host += (corrupt ? corrupt_store(line, source) : line) + '\n';
  }
  if (corrupt && !contains(host, "standin::Corrupted"))
    fail("STANDIN_CORRUPT names " + name + ", in which no store of floats was found");
  return host + "extern \"C\" void standin_entry(void** arguments) { standin::call(" + name +
         ", arguments); }\n";
}

std::string quoted(const std::string& path) { return "'" + replace_all(path, "'", "'\\''") + "'"; }

// Kernels are linked to no library. They find the driver's symbols once those are made global.
void export_driver() {
  if (!dlopen("libcuda.so", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) fail("cannot find libcuda.so");
}

}  // namespace

// CubeCL includes this header in any kernel that uses TMA, mbarrier or cp.async.
bool runs_on_host(const std::string& source) { return !contains(source, "<cuda/barrier>"); }

Entry compile_for_host(const std::string& name, const std::string& source, bool corrupt) {
  std::string host = translate(name, source, corrupt);
  std::string stem = KERNEL_CACHE "/" + digest(command + host), library = stem + ".so";
  if (!exists(library)) {
    write_file(stem + ".cpp", host);
    std::string files = " " + quoted(stem + ".cpp") + " -o " + quoted(partial_path(library));
    if (std::system((command + files).c_str())) fail("g++ cannot compile the kernel " + name);
    publish(library);
  }
  export_driver();
  void* loaded = dlopen(library.c_str(), RTLD_NOW);
  if (!loaded) fail("cannot load the kernel " + name + ": " + dlerror());
  return reinterpret_cast<Entry>(dlsym(loaded, "standin_entry"));
}

}  // namespace standin
