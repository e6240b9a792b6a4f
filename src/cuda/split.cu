#include <cub/util_type.cuh>

#include "core/node_search.hpp"
#include "cuda/launch.cuh"

// A lane searches one feature, and a few warps share its bins or its rows.
namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kNodeWarps = 4;
constexpr std::uint32_t kNodeThreads = kNodeWarps * kWarpSize;
constexpr std::uint32_t kWarpBins = 8;

// Returns the best of a node's threads' splits to the first of them. The whole block must call it.
template <std::uint32_t kNodes>
__device__ Split best_of_node(Split own) {
  __shared__ cub::Uninitialized<Split> by_warp[kNodes * kNodeWarps];
  double most = own.gain;
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    most = greater(most, __shfl_xor_sync(kWholeWarp, most, distance));
  // Lanes are in the order of their features, so the first wins a tie.
  const std::uint32_t winner = __ffs(__ballot_sync(kWholeWarp, own.gain == most)) - 1;
  const std::uint32_t warp = threadIdx.x / kWarpSize;
  if (threadIdx.x % kWarpSize == winner) by_warp[warp].Alias() = own;
  __syncthreads();
  if (threadIdx.x % kNodeThreads != 0) return own;
  for (std::uint32_t other = warp; other < warp + kNodeWarps; ++other) {
    if (by_warp[other].Alias().beats(own)) own = by_warp[other].Alias();
  }
  return own;
}

// Half of the block takes the built node and half its sibling, so subtracting, keeping, searching and
// clearing all share one pass over the histograms.
template <std::uint32_t kPlanes>
__global__ void __launch_bounds__(2 * kNodeThreads, 2) search_builds(const Wave wave) {
  __shared__ cub::Uninitialized<Sums> warp_sums[2][2 * kNodeWarps][kGroupWidth];  // passes take turns
  const HistogramSearch item(wave, blockIdx.x);
  const std::uint32_t lane = threadIdx.x % kWarpSize;
  const std::uint32_t warp = threadIdx.x / kWarpSize % kNodeWarps;
  const bool is_sibling = threadIdx.x >= kNodeThreads;
  const SearchedNode searched = is_sibling ? item.sibling : item.own;
  const std::uint32_t bins = searched.node != nullptr ? item.bins : 0;
  const std::uint32_t feature = item.group * kGroupWidth + lane;
  const bool may_use = searched.may_use(*item.task, feature);
  const auto offset_of = [&](std::uint32_t bin) { return bin * kPlanes * kGroupWidth + lane; };
  const auto cell_at = [&](std::uint32_t bin) {
    if (bin >= bins) return Sums{};
    const Sums built = read_cell(item.built + offset_of(bin), kPlanes);
    return is_sibling ? read_cell(item.parent + offset_of(bin), kPlanes) - built : built;
  };

  SplitSearch search(item.task->scratch.state->limits, may_use ? searched.node->sums : Sums{});
  const Sums missing = cell_at(kMissingBin);
  Sums before_pass = Sums{} - missing;
  for (std::uint32_t pass = 0; pass * kNodeWarps * kWarpBins < item.bins; ++pass) {
    const std::uint32_t first_bin = (pass * kNodeWarps + warp) * kWarpBins;
    Sums cells[kWarpBins];
    Sums own_sum;
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) cells[k] = cell_at(first_bin + k);
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) own_sum += cells[k];
    auto* node_sums = warp_sums[pass % 2] + (is_sibling ? kNodeWarps : 0);
    node_sums[warp][lane].Alias() = own_sum;
    __syncthreads();

    Sums below;
#pragma unroll
    for (std::uint32_t other = 0; other < kNodeWarps; ++other) {
      if (other == warp) below = before_pass;
      before_pass += node_sums[other][lane].Alias();
    }
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) {
      const std::uint32_t bin = first_bin + k;
      if (bin >= bins) continue;
      if (searched.kept != nullptr) write_cell(searched.kept + offset_of(bin), kPlanes, cells[k]);
      if (!is_sibling) write_cell(item.built + offset_of(bin), kPlanes, {});
      below += cells[k];
      if (may_use && bin != kMissingBin && cells[k].rows != 0) search.consider(feature, bin, below, missing);
    }
  }
  const Split best = best_of_node<2>(search.best());
  if (threadIdx.x % kNodeThreads == 0 && searched.splittable) {
    wave.proposal(item.task->scratch, searched.index, item.group) = best;
  }
}

// Each row's bin is a candidate, and its sums come from comparing it with every other row.
__global__ void __launch_bounds__(kNodeThreads) search_rows(const Wave wave) {
  __shared__ std::uint32_t bins[CudaBackend::kSmallRows][kGroupWidth];
  __shared__ longlong2 pairs[CudaBackend::kSmallRows];
  const SmallNodeSearch item(wave, blockIdx.x);
  const std::uint32_t lane = threadIdx.x % kWarpSize;
  const std::uint32_t feature = item.group * kGroupWidth + lane;
  for (RowIndex i = threadIdx.x / kWarpSize; i < item.count; i += kNodeWarps)
    bins[i][lane] = wave.table.bin(item.rows[i], feature);
  if (threadIdx.x < item.count) {
    const Sums sums = sums_of(item.pairs[threadIdx.x]);
    pairs[threadIdx.x] = {sums.gradient, sums.hessian};
  }
  __syncthreads();

  const auto sums_up_to = [&](std::uint32_t bin) {
    Sums sums;
    for (RowIndex i = 0; i < item.count; ++i) {
      if (bins[i][lane] <= bin) sums += {pairs[i].x, pairs[i].y, 1};
    }
    return sums;
  };
  SplitSearch search(item.task->scratch.state->limits, item.own.node->sums);
  if (threadIdx.x / kWarpSize < item.count && item.own.may_use(*item.task, feature)) {
    const Sums missing = sums_up_to(kMissingBin);
    for (RowIndex i = threadIdx.x / kWarpSize; i < item.count; i += kNodeWarps) {
      const std::uint32_t bin = bins[i][lane];
      if (bin != kMissingBin) search.consider(feature, bin, sums_up_to(bin) - missing, missing);
    }
  }
  const Split best = best_of_node<1>(search.best());
  if (threadIdx.x == 0) wave.proposal(item.task->scratch, item.own.index, item.group) = best;
}

}  // namespace

void CudaBackend::search_histograms(const Wave& wave, const Load& load) {
  const Shape shape{load.builds * wave.table.groups(), 2 * kNodeThreads};
  if (wave.planes > kHessianPlane) return launch<search_builds<3>>(stream_, shape, wave);
  launch<search_builds<2>>(stream_, shape, wave);
}

void CudaBackend::search_small_nodes(const Wave& wave, const Load& load) {
  launch<search_rows>(stream_, {load.small_nodes * wave.table.groups(), kNodeThreads}, wave);
}

}  // namespace shardboost::cuda
