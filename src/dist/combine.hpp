#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/communicator.hpp"

namespace shardboost {

// Sums wrap around, as they do in MPI and NCCL.
inline void combine(std::span<std::int64_t> totals, const std::int64_t* values, Reduction reduction) {
  if (reduction == Reduction::max) {
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = std::max(totals[i], values[i]);
    return;
  }
  for (std::size_t i = 0; i < totals.size(); ++i) {
    totals[i] = static_cast<std::int64_t>(static_cast<std::uint64_t>(totals[i]) + values[i]);
  }
}

}  // namespace shardboost
