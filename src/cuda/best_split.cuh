#pragma once

#include "core/tree/split.hpp"
#include "cuda/warp.cuh"

// For threads that share one SplitSearch, and each keep a best split of their own.
namespace shardboost::cuda {

// A thread's best split so far, as SplitSearch::offer() would keep it. True if this one is.
__device__ __forceinline__ bool keep_if_best(const SplitSearch& search, SplitCondition condition,
                                             const Sums& left, Split& best) {
  const Split split{search.gain_of(condition.feature, left), condition, left};
  if (!split.exists() || !split.beats(best)) return false;
  best = split;
  return true;
}

// As SplitSearch::consider(). It is one loop, since the formula is long.
__device__ __forceinline__ void consider_threshold(const SplitSearch& search, std::uint32_t feature,
                                                   std::uint32_t bin, const Sums& below, const Sums& missing,
                                                   Split& best) {
#pragma unroll 1
  for (std::uint32_t side = 0; side <= (missing.rows != 0 ? 1 : 0); ++side) {
    keep_if_best(search, search.condition_at(feature, bin, below.rows, missing.rows, side != 0),
                 side != 0 ? below + missing : below, best);
  }
}

// Writes the best of the threads' splits as the block's proposal for a node, and returns true to the warp
// that had it. Within a warp, a tie goes to the lowest `tie` and then to the lowest lane. `turn` is 0 or 1,
// by turns.
template <std::uint32_t kWarps>
__device__ __forceinline__ bool propose(const Split& own, std::uint32_t tie, std::uint32_t turn,
                                        Split& proposal) {
  struct Bid {
    double gain;
    std::uint32_t feature;
  };
  __shared__ Bid bids[2][kWarps];
  const bool wins_warp =
      lane_index() == (__any_sync(kWholeWarp, own.exists()) != 0 ? best_lane(own.gain, tie) : 0);
  if (wins_warp) bids[turn][warp_index()] = {own.gain, own.condition.feature};
  __syncthreads();
  const Bid mine = bids[turn][warp_index()];
  if (mine.gain == 0 && warp_index() != 0) return false;
  const std::uint32_t other_warp = lane_index() % kWarps;
  const Bid other = bids[turn][other_warp];
  const bool beaten = other.gain != mine.gain         ? other.gain > mine.gain
                      : other.feature != mine.feature ? other.feature < mine.feature
                                                      : other_warp < warp_index();
  if (__any_sync(kWholeWarp, beaten) != 0) return false;
  if (wins_warp) proposal = own;
  return true;
}

}  // namespace shardboost::cuda
