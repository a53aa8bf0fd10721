// Turns CubeCL's CUDA C++ into a function that runs one thread on the CPU.
#pragma once

#include <string>

#include "scheduler.h"

namespace standin {

bool runs_on_host(const std::string& source);
Entry compile_for_host(const std::string& name, const std::string& source, bool corrupt);

}  // namespace standin
