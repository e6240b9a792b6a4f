#pragma once

#include <cstddef>

namespace shardboost {

// What this host could still give, the file cache that the kernel would drop included.
std::size_t available_host_bytes();

}  // namespace shardboost
