#pragma once

#include <cstdint>

namespace shardboost {

// What a job does with a row.
enum class Role : std::uint8_t { train, held_out, unused };

}  // namespace shardboost
