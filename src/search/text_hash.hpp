#pragma once

#include <cstdint>
#include <string_view>

#include "core/util/random.hpp"

namespace shardboost {

// The same on every machine, as std::hash is not.
inline std::uint64_t hash_of_text(std::uint64_t key, std::string_view text) {
  for (const char letter : text) key = hash_of(key, static_cast<unsigned char>(letter));
  return hash_of(key, text.size());
}

}  // namespace shardboost
