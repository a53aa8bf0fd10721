// Settings, the log and files, for both libraries.
#pragma once

#include <string>
#include <string_view>

namespace standin {

// NVRTC's stand-in ends the PTX with this line and the kernel's source, for the driver to find.
// The source is commented out, so that a real driver could still load PTX that CubeCL has cached.
constexpr std::string_view source_mark = "\n// The stand-in driver runs this source:";

[[noreturn]] void fail(const std::string& message);

// An unset variable is empty.
std::string text_setting(const char* name);
long number_setting(const char* name, long otherwise);

void log_event(const std::string& line);

bool contains(std::string_view text, std::string_view part);
std::string replace_all(std::string_view text, std::string_view old, std::string_view with);
// Returns what lies after the first `before` and up to the next `after`, or nothing.
std::string between(std::string_view text, std::string_view before, std::string_view after);

std::string digest(const std::string& text);
bool exists(const std::string& path);
std::string read_file(const std::string& path);
// Processes share the caches, so a file is written under this name and then renamed.
std::string partial_path(const std::string& path);
void publish(const std::string& path);
void write_file(const std::string& path, const std::string& text);

}  // namespace standin
