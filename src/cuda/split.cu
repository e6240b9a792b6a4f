#include <cub/util_type.cuh>

#include "core/tree/node_search.hpp"
#include "cuda/launch.cuh"
#include "cuda/score_bound.cuh"

// A lane searches one feature, and a few warps share its bins or its rows.
namespace shardboost::cuda {
namespace {

// A few nodes want each one done soon, and many want the most done at once.
constexpr std::uint32_t kWarpsForFewNodes = 8;
constexpr std::uint32_t kWarpsForManyNodes = 2;
constexpr std::uint32_t kWarpsForBoundedNodes = 4;
constexpr std::uint32_t kWarpsForFewSmallNodes = 4;
constexpr std::uint32_t kMostResidentBlocks = 16;  // on sm_75

// Returns the best of a node's threads' splits to the first of them. The whole block must call it.
template <std::uint32_t kNodes, std::uint32_t kWarps>
__device__ Split best_of_node(Split own) {
  __shared__ cub::Uninitialized<Split> by_warp[kNodes * kWarps];
  // Lanes are in the order of their features, so the first wins a tie.
  const std::uint32_t winner = __ffs(__ballot_sync(kWholeWarp, own.gain == warp_max(own.gain))) - 1;
  const std::uint32_t warp = threadIdx.x / kWarpSize;
  if (threadIdx.x % kWarpSize == winner) by_warp[warp].Alias() = own;
  __syncthreads();
  if (threadIdx.x % (kWarps * kWarpSize) != 0) return own;
  for (std::uint32_t other = warp; other < warp + kWarps; ++other) {
    if (by_warp[other].Alias().beats(own)) own = by_warp[other].Alias();
  }
  return own;
}

// Shows `search` each lane's most promising bins first, until none is left that could reach the warp's bar.
template <std::uint32_t kWarpBins>
__device__ void search_bins(SplitSearch& search, float& bar, std::uint32_t feature, std::uint32_t first_bin,
                            const Sums (&below)[kWarpBins], const Sums& missing, float (&bounds)[kWarpBins]) {
  while (true) {
    float top = bounds[0];
#pragma unroll
    for (std::uint32_t k = 1; k < kWarpBins; ++k) top = fmaxf(top, bounds[k]);
    if (__any_sync(kWholeWarp, top >= bar) == 0) return;
    std::uint32_t chosen = 0;
#pragma unroll
    for (std::uint32_t k = 1; k < kWarpBins; ++k) chosen = bounds[k] == top ? k : chosen;
    Sums chosen_below = below[0];
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) {
      chosen_below = k == chosen ? below[k] : chosen_below;
      bounds[k] = k == chosen ? kRuledOut : bounds[k];
    }
    if (top >= bar) search.consider(feature, first_bin + chosen, chosen_below, missing);
    bar = warp_max(round_bar(search.bar()));
  }
}

// Half of the block takes the built node and half its sibling, so subtracting, keeping, searching and
// clearing all share one pass over the histograms.
template <std::uint32_t kPlanes, std::uint32_t kNodeWarps, bool kBounded>
__global__ void __launch_bounds__(2 * kNodeWarps * kWarpSize, 8 / kNodeWarps) search_builds(const Wave wave) {
  constexpr std::uint32_t kWarpBins = kPlanes > kHessianPlane ? 4 : 8;  // as many as registers hold
  constexpr std::uint32_t kNodeThreads = kNodeWarps * kWarpSize;
  __shared__ cub::Uninitialized<Sums> warp_sums[2][2 * kNodeWarps][kGroupWidth];  // passes take turns
  __shared__ std::uint32_t first_occupied[2][2 * kNodeWarps][kGroupWidth];
  follow_earlier_kernels();
  const HistogramSearch item(wave, blockIdx.x);
  const std::uint32_t lane = threadIdx.x % kWarpSize;
  const std::uint32_t warp = threadIdx.x / kWarpSize % kNodeWarps;
  const bool is_sibling = threadIdx.x >= kNodeThreads;
  const SearchedNode searched = is_sibling ? item.sibling : item.own;
  const std::uint32_t bins = searched.node != nullptr ? item.bins : 0;
  const std::uint32_t feature = item.group * kGroupWidth + lane;
  const bool may_use = searched.may_use(*item.task, feature);
  const std::uint32_t drawn =
      kBounded && may_use && item.task->extra_trees && !wave.table.is_category(feature)
          ? item.task->drawn_bin(feature, searched.node->path)
          : 0;
  const auto offset_of = [&](std::uint32_t bin) { return bin * kPlanes * kGroupWidth + lane; };
  // No branch may come between the loads, or each would wait for the last.
  const auto load_cells = [&]<std::uint32_t kCount>(Sums(&cells)[kCount], std::uint32_t first_bin) {
    const auto read = [&](const std::int64_t* histogram, std::uint32_t k) {
      return read_cell(histogram + offset_of(lesser(first_bin + k, item.bins - 1)), kPlanes);
    };
#pragma unroll
    for (std::uint32_t k = 0; k < kCount; ++k) cells[k] = read(item.built, k);
    if (is_sibling && item.parent != nullptr) {
#pragma unroll
      for (std::uint32_t k = 0; k < kCount; ++k) cells[k] = read(item.parent, k) - cells[k];
    }
#pragma unroll
    for (std::uint32_t k = 0; k < kCount; ++k) cells[k] = first_bin + k < bins ? cells[k] : Sums{};
  };

  const Regularization limits = item.task->scratch.state->limits;
  const Sums total = searched.splittable ? searched.node->sums : Sums{};
  const ScoreBound bound(limits, total);
  SplitSearch search(limits, total, kBounded && searched.splittable ? searched.guard(*item.task) : Guard{});
  float bar = round_bar(search.bar());
  Sums first_cell[1];
  load_cells(first_cell, kMissingBin);
  const Sums missing = first_cell[0];
  Sums before_pass = Sums{} - missing;
  std::uint32_t after_best = 1;  // the next occupied bin, or kNoBin until a later pass finds it
  for (std::uint32_t pass = 0; pass * kNodeWarps * kWarpBins < item.bins; ++pass) {
    const std::uint32_t first_bin = (pass * kNodeWarps + warp) * kWarpBins;
    Sums cells[kWarpBins];
    Sums own_sum;
    unsigned occupied = 0;
    load_cells(cells, first_bin);
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) {
      own_sum += cells[k];
      occupied |= (cells[k].rows != 0 ? 1U : 0U) << k;
    }
    auto* node_firsts = first_occupied[pass % 2] + (is_sibling ? kNodeWarps : 0);
    node_firsts[warp][lane] = occupied != 0 ? first_bin + __ffs(occupied) - 1 : kNoBin;
    auto* node_sums = warp_sums[pass % 2] + (is_sibling ? kNodeWarps : 0);
    node_sums[warp][lane].Alias() = own_sum;
    __syncthreads();

    Sums below;
#pragma unroll
    for (std::uint32_t other = 0; other < kNodeWarps; ++other) {
      if (other == warp) below = before_pass;
      before_pass += node_sums[other][lane].Alias();
    }
    const auto first_occupied_from = [&](std::uint32_t other) {
      std::uint32_t bin = kNoBin;
#pragma unroll 1
      for (; other < kNodeWarps && bin == kNoBin; ++other) bin = node_firsts[other][lane];
      return bin;
    };
    if (after_best == kNoBin) after_best = first_occupied_from(0);
    float bounds[kWarpBins];
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) {
      const std::uint32_t bin = first_bin + k;
      if (bin < bins && searched.kept != nullptr)
        write_cell(searched.kept + offset_of(bin), kPlanes, cells[k]);
      if (bin < bins && !is_sibling) write_cell(item.built + offset_of(bin), kPlanes, {});
      const bool candidate =
          may_use && bin != kMissingBin && (drawn != 0 ? bin == drawn : cells[k].rows != 0);
      cells[k] = below += cells[k];
      if (kPlanes <= kHessianPlane) cells[k].hessian = cells[k].rows;  // which spares their registers
      bounds[k] = candidate ? 0 : kRuledOut;
    }
    if (!searched.splittable) continue;
    const bool any_missing = __any_sync(kWholeWarp, missing.rows != 0) != 0;
#pragma unroll
    for (std::uint32_t k = 0; k < kWarpBins; ++k) {
      const float best =
          any_missing ? fmaxf(bound.of(cells[k]), bound.of(cells[k] + missing)) : bound.of(cells[k]);
      bounds[k] = bounds[k] == 0 ? best : kRuledOut;
    }
    search_bins(search, bar, feature, first_bin, cells, missing, bounds);
    if (const std::uint32_t k = search.best().condition.bin - first_bin; k < kWarpBins)
      after_best =
          occupied >> k > 1 ? first_bin + k + __ffs(occupied >> k >> 1) : first_occupied_from(warp + 1);
  }
  Split best = search.best();
  best.condition.bin = item.task->threshold_bin(best.condition.bin, after_best);
  best = best_of_node<2, kNodeWarps>(best);
  if (threadIdx.x % kNodeThreads == 0 && searched.splittable) {
    wave.proposal(item.task->scratch, searched.index, item.group) = best;
  }
}

// Each row's bin is a candidate, and its sums come from comparing it with every other row.
template <std::uint32_t kWarps, bool kBounded>
__global__ void __launch_bounds__(kWarps* kWarpSize, lesser(24 / kWarps, kMostResidentBlocks))
    search_rows(const Wave wave) {
  __shared__ std::uint32_t bins[CudaBackend::kSmallRows][kGroupWidth];
  __shared__ longlong2 pairs[CudaBackend::kSmallRows];
  follow_earlier_kernels();
  const SmallNodeSearch item(wave, blockIdx.x);
  const std::uint32_t lane = threadIdx.x % kWarpSize;
  const std::uint32_t feature = item.group * kGroupWidth + lane;
  for (RowIndex i = threadIdx.x / kWarpSize; i < item.count; i += kWarps)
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
  SplitSearch search(item.task->scratch.state->limits, item.own.node->sums,
                     kBounded ? item.own.guard(*item.task) : Guard{});
  if (threadIdx.x / kWarpSize < item.count && item.own.may_use(*item.task, feature)) {
    const Sums missing = sums_up_to(kMissingBin);
    for (RowIndex i = threadIdx.x / kWarpSize; i < item.count; i += kWarps) {
      const std::uint32_t bin = kBounded && item.task->extra_trees
                                    ? item.task->drawn_bin(feature, item.own.node->path)
                                    : bins[i][lane];
      if (bin != kMissingBin) search.consider(feature, bin, sums_up_to(bin) - missing, missing);
    }
  }
  Split best = search.best();
  std::uint32_t next_bin = kNoBin;
  for (RowIndex i = 0; i < item.count; ++i)
    next_bin = bins[i][lane] > best.condition.bin ? lesser(next_bin, bins[i][lane]) : next_bin;
  best.condition.bin = item.task->threshold_bin(best.condition.bin, next_bin);
  best = best_of_node<1, kWarps>(best);
  if (threadIdx.x == 0) wave.proposal(item.task->scratch, item.own.index, item.group) = best;
}

template <std::uint32_t kNodeWarps, bool kBounded = false>
void launch_search(const Stream& stream, const Wave& wave, std::uint32_t items) {
  const Shape shape{items, 2 * kNodeWarps * kWarpSize};
  if (wave.planes > kHessianPlane)
    return launch_early<search_builds<3, kNodeWarps, kBounded>>(stream, shape, wave);
  launch_early<search_builds<2, kNodeWarps, kBounded>>(stream, shape, wave);
}

}  // namespace

void CudaBackend::search_histograms(const Wave& wave, const Load& load) {
  const std::uint32_t items = load.builds * wave.table.groups();
  if (wave.bounded) return launch_search<kWarpsForBoundedNodes, true>(stream_, wave, items);
  if (items <= processors_) return launch_search<kWarpsForFewNodes>(stream_, wave, items);
  launch_search<kWarpsForManyNodes>(stream_, wave, items);
}

void CudaBackend::search_small_nodes(const Wave& wave, const Load& load) {
  constexpr std::uint32_t kManyPerProcessor = 24;
  const std::uint32_t items = load.small_nodes * wave.table.groups();
  const Shape for_few{items, kWarpsForFewSmallNodes * kWarpSize};
  if (wave.bounded) return launch_early<search_rows<kWarpsForFewSmallNodes, true>>(stream_, for_few, wave);
  if (items > kManyPerProcessor * processors_)
    return launch_early<search_rows<1, false>>(stream_, {items, kWarpSize}, wave);
  launch_early<search_rows<kWarpsForFewSmallNodes, false>>(stream_, for_few, wave);
}

}  // namespace shardboost::cuda
