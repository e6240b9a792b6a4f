#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace shardboost {

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if ((code < 0x20 && letter != '\n') || code == 0x7f) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += letter;
    }
  }
  return shown;
}

bool is_standard_output(const std::string& path) {
  struct stat named {};
  struct stat output {};
  return path.empty() || path == "-" ||
         (path != "/dev/null" && ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
          named.st_dev == output.st_dev && named.st_ino == output.st_ino);
}

void write_to_standard_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void Console::print(std::string_view text) const {
  if (!speaks_) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void Console::note(std::string_view line) const {
  if (shows_notes()) write_to_standard_error(printable(line) + '\n');
}

void Console::warn(std::string_view line) const {
  if (speaks_) write_to_standard_error(fmt::format("warning: {}\n", printable(line)));
}

void Console::error(std::string_view line) const {
  if (speaks_) write_to_standard_error(fmt::format("error: {}\n", printable(line)));
}

}  // namespace shardboost
