#include "common.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace standin {

void fail(const std::string& message) {
  std::fprintf(stderr, "CUDA stand-in: %s\n", message.c_str());
  std::abort();
}

std::string text_setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

long number_setting(const char* name, long otherwise) {
  std::string text = text_setting(name);
  if (text.empty()) return otherwise;
  if (text.find_first_not_of("0123456789") != text.npos)
    fail(std::string(name) + " must be a whole number, not " + text);
  return std::atol(text.c_str());
}

// Each line is one unbuffered write, so that it survives a crash and keeps its place.
void log_event(const std::string& line) {
  static const std::string path = text_setting("STANDIN_LOG");
  if (path.empty()) return;
  static const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (write(file, (line + '\n').data(), line.size() + 1) < 0) fail("cannot write " + path);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string replace_all(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (size_t at; (at = text.find(old)) != text.npos; text.remove_prefix(at + old.size()))
    result.append(text.substr(0, at)).append(with);
  return result.append(text);
}

std::string between(std::string_view text, std::string_view before, std::string_view after) {
  size_t start = text.find(before);
  if (start == text.npos) return "";
  text.remove_prefix(start + before.size());
  return std::string(text.substr(0, text.find(after)));
}

std::string digest(const std::string& text) {
  return std::to_string(std::hash<std::string>{}(text));
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string read_file(const std::string& path) {
  std::ifstream file(path);
  if (!file) fail("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string partial_path(const std::string& path) { return path + "." + std::to_string(gettid()); }

void publish(const std::string& path) {
  if (std::rename(partial_path(path).c_str(), path.c_str())) fail("cannot write " + path);
}

void write_file(const std::string& path, const std::string& text) {
  if (!(std::ofstream(partial_path(path)) << text << std::flush)) fail("cannot write " + path);
  publish(path);
}

}  // namespace standin
