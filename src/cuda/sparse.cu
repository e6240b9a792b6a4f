#include <algorithm>

#include "core/tree/build_share.hpp"
#include "core/tree/sparse_search.hpp"
#include "cuda/launch.cuh"

// Sparse columns have too many cells for shared memory, and too few rows in each for lanes to collide, so
// their entries go straight to the histogram.
namespace shardboost::cuda {
namespace {

// `row_lanes` threads take a row. Neighbours take the planes of one entry, which memory then serves as one
// access.
template <std::uint32_t kPlanes>
__global__ void __launch_bounds__(kThreads) add_entries(const Wave wave, std::uint32_t row_lanes) {
  constexpr std::uint32_t kInFlight = 4;
  follow_earlier_kernels();
  const auto add = [&](const BuildPiece& piece) {
    std::int64_t* histogram = wave.part(piece.histogram, wave.table.sparse);
    for (RowIndex i = piece.first + threadIdx.x / row_lanes; i < piece.end; i += kThreads / row_lanes) {
      const RowIndex row = piece.rows != nullptr ? piece.rows[i] : i;
      const QuantizedPair pair = piece.pairs[i];
      const std::uint64_t start = wave.table.sparse.row_starts[row];
      const auto words = static_cast<std::uint32_t>(wave.table.sparse.row_starts[row + 1] - start) * kPlanes;
      if (!pair.in_bag()) continue;
      const Sums sums = sums_of(pair);
      for (std::uint32_t base = threadIdx.x % row_lanes; base < words; base += kInFlight * row_lanes) {
        std::uint32_t cells[kInFlight];
#pragma unroll
        for (std::uint32_t k = 0; k < kInFlight; ++k)
          cells[k] = wave.table.sparse.entries[start + lesser(base + k * row_lanes, words - 1) / kPlanes];
#pragma unroll
        for (std::uint32_t k = 0; k < kInFlight; ++k) {
          const std::uint32_t word = base + k * row_lanes;
          const std::uint32_t plane = word % kPlanes;
          const std::int64_t amount =
              plane == kGradientPlane ? sums.gradient : (plane == kRowsPlane ? 1 : sums.hessian);
          if (word < words) atomic_add(histogram[std::size_t{cells[k]} * kPlanes + plane], amount);
        }
      }
    }
  };
  for_each_piece(wave, blockIdx.x, gridDim.x, add, {.windows = 1});
}

// True in the one thread whose split is the block's best. No two threads have searched the same feature.
__device__ bool is_best_of_block(const Split& own) {
  constexpr std::uint32_t kWarps = kThreads / kWarpSize;
  __shared__ double gains[kWarps];
  __shared__ std::uint32_t features[kWarps];
  const bool leads = lane_index() == best_lane(own.gain, own.condition.feature);
  __syncthreads();
  if (leads) {
    gains[warp_index()] = own.gain;
    features[warp_index()] = own.condition.feature;
  }
  __syncthreads();
  const std::uint32_t warp = best_lane(gains[lane_index() % kWarps], features[lane_index() % kWarps]);
  return leads && warp == warp_index();
}

// A thread per column, and `shares` blocks per build. Each leaves its best split of both nodes.
__global__ void __launch_bounds__(kThreads, 2) search_columns(const Wave wave, std::uint32_t shares) {
  follow_earlier_kernels();
  Split own;
  Split sibling;
  const SparseSearch search(wave, blockIdx.x / shares);
  search.search(blockIdx.x % shares * kThreads + threadIdx.x, wave.table.sparse.count, shares * kThreads,
                search.proposed_gains(), own, sibling);
  if (is_best_of_block(own)) wave.sparse_splits[2 * blockIdx.x] = own;
  if (is_best_of_block(sibling)) wave.sparse_splits[2 * blockIdx.x + 1] = sibling;
}

// A block per node takes the best of those.
__global__ void __launch_bounds__(kThreads) propose_columns(const Wave wave, std::uint32_t shares) {
  follow_earlier_kernels();
  const std::uint32_t build = blockIdx.x / 2;
  Split best;
  for (std::uint32_t share = threadIdx.x; share < shares; share += kThreads) {
    const Split split = wave.sparse_splits[2 * (build * shares + share) + blockIdx.x % 2];
    if (split.beats(best)) best = split;
  }
  if (is_best_of_block(best)) SparseSearch(wave, build).propose(blockIdx.x % 2 == 1, best);
}

}  // namespace

void CudaBackend::build_sparse(const Wave& wave, const Load& load) {
  constexpr std::int64_t kBlocksPerProcessor = 8;
  constexpr std::int64_t kLeastRows = 16;
  const std::size_t row_words = wave.table.sparse.own_entries * wave.planes / std::max(wave.table.rows, 1U);
  std::uint32_t row_lanes = 4;
  while (row_lanes < kWarpSize && 2 * row_lanes <= row_words) row_lanes *= 2;
  const Shape shape{static_cast<std::uint32_t>(
      std::min(processors_ * kBlocksPerProcessor, divide_up(load.cost, kLeastRows)))};
  if (wave.planes > kHessianPlane) return launch_early<add_entries<3>>(stream_, shape, wave, row_lanes);
  launch_early<add_entries<2>>(stream_, shape, wave, row_lanes);
}

void CudaBackend::search_sparse(const Wave& wave, const Load& load) {
  const std::uint32_t most = std::min(kSparseShares, 4 * processors_);
  const std::uint32_t shares =
      std::clamp(most / load.builds, 1U, divide_up(wave.table.sparse.count, kLeastShareColumns));
  launch_early<search_columns>(stream_, {load.builds * shares}, wave, shares);
  launch_early<propose_columns>(stream_, {2 * load.builds}, wave, shares);
}

}  // namespace shardboost::cuda
