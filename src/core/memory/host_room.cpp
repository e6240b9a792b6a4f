#include "core/memory/host_room.hpp"

#include <unistd.h>

#include <fstream>
#include <string>

namespace shardboost {

std::size_t available_host_bytes() {
  std::ifstream meminfo("/proc/meminfo");
  std::size_t kibibytes = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemAvailable:" && meminfo >> kibibytes) return kibibytes * 1024;
  }
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

}  // namespace shardboost
