#pragma once

#include <charconv>
#include <string_view>

#include "core/params/words.hpp"

namespace shardboost {

// Whether code that was built for `architectures`, which are CMake's with spaces between them, runs on a GPU
// of this capability, such as 86. Machine code serves the rest of its major version, and PTX every later GPU.
inline bool has_kernels_for(std::string_view architectures, int capability) {
  for (const std::string_view entry : split(architectures)) {
    int built = 0;
    const std::string_view rest(std::from_chars(entry.begin(), entry.end(), built).ptr, entry.end());
    const bool keeps_to_major = rest.ends_with("-real") || rest.starts_with('f');
    if (rest.starts_with('a') && built != 0
            ? built == capability
            : built <= capability && (!keeps_to_major || built / 10 == capability / 10))
      return true;
  }
  return false;
}

}  // namespace shardboost
