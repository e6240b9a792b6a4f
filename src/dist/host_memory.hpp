#pragma once

#include <cstdint>

// Of this process; 0 where the kernel does not say.
namespace shardboost {

std::uint64_t resident_bytes();
std::uint64_t peak_resident_bytes();

}  // namespace shardboost
