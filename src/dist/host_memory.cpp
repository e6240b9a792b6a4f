#include "dist/host_memory.hpp"

#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

namespace shardboost {
namespace {

std::uint64_t bytes_in_status(std::string_view key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::strtoull(&line[key.size()], nullptr, 10) * 1024;
  }
  return 0;
}

}  // namespace

std::uint64_t resident_bytes() { return bytes_in_status("VmRSS:"); }

// getrusage() would also count the program that started this one.
std::uint64_t peak_resident_bytes() { return bytes_in_status("VmHWM:"); }

}  // namespace shardboost
