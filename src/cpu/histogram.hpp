#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "core/tree/build_share.hpp"

namespace shardboost::cpu {

// A histogram of more bins than this is too large for a thread to have its own.
inline constexpr std::uint32_t kMostPrivateBins = 2048;

// What one thread keeps in its cache. Both are zero between uses.
struct ThreadScratch {
  std::vector<std::int64_t> tile;
  std::vector<std::int64_t> histogram;  // of a small node
};

// Adds a piece's rows to its histogram, which `mutex` guards unless the piece is whole.
void add_piece(const Wave& wave, const BuildPiece& piece, ThreadScratch& scratch, std::mutex* mutex);

}  // namespace shardboost::cpu
