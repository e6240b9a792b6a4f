#include <cub/util_type.cuh>

#include "core/tree/node_search.hpp"
#include "cuda/launch.cuh"
#include "cuda/score_bound.cuh"

// A lane searches one feature, and a few warps share its bins.
namespace shardboost::cuda {
namespace {

// How a histogram's search is divided: the features that a block takes, and its warps for each node.
struct Division {
  std::uint32_t features;
  std::uint32_t warps;
  bool bounded = false;
};

// A few nodes want each one done soon, and many want the most done at once.
constexpr Division kForFewNodes{kGroupWidth / SplitMerger::kParts, 8};
constexpr Division kForSeveralNodes{kGroupWidth, 4};
constexpr Division kForManyNodes{kGroupWidth, 2};
constexpr Division kForBoundedNodes{kGroupWidth, 4, true};

// Returns the best of a node's threads' splits to the first of them. The whole block must call it.
template <std::uint32_t kWarps>
__device__ Split best_of_node(Split own) {
  __shared__ cub::Uninitialized<Split> by_warp[2 * kWarps];
  const std::uint32_t winner =
      best_lane(own.gain, own.condition.feature % kGroupWidth << 16 | own.condition.bin);
  const std::uint32_t warp = threadIdx.x / kWarpSize;
  if (threadIdx.x % kWarpSize == winner) by_warp[warp].Alias() = own;
  __syncthreads();
  if (threadIdx.x % (kWarps * kWarpSize) != 0) return own;
  for (std::uint32_t other = warp; other < warp + kWarps; ++other) {
    if (by_warp[other].Alias().beats(own)) own = by_warp[other].Alias();
  }
  return own;
}

// A block's part of a node's best split in a group. The last of the blocks to come gets the whole.
__device__ bool merge_part(SplitMerger& merger, std::uint32_t part, Split& best) {
  merger.parts[part] = best;
  __threadfence();
  if (atomicInc(&merger.arrived, SplitMerger::kParts - 1) != SplitMerger::kParts - 1) return false;
  __threadfence();
  for (const Split other : merger.parts) best = other.beats(best) ? other : best;
  return true;
}

// What the bins before a thread's hold.
struct EarlierBins {
  Sums sums;
  std::uint32_t last_occupied = kMissingBin;

  __device__ EarlierBins operator+(const EarlierBins& later) const {
    return {sums + later.sums, greater(last_occupied, later.last_occupied)};
  }

  // That of the lane `distance` lower, if there is one. The whole warp must call it.
  [[nodiscard]] __device__ EarlierBins from_below(std::uint32_t distance) const {
    const auto get = [&](auto own) {
      const auto other = __shfl_up_sync(kWholeWarp, own, distance);
      return lane_index() >= distance ? other : 0;
    };
    return {{get(sums.gradient), get(sums.hessian), get(sums.rows)}, get(last_occupied)};
  }
};

// Shows `search` each lane's most promising splits first, until none is left that could reach the warp's bar.
// bin_of(k) gives the threshold of split k.
template <std::uint32_t kCount, class BinOf>
__device__ void search_bins(SplitSearch& search, float& bar, std::uint32_t feature,
                            const Sums (&below)[kCount], const Sums& missing, float (&bounds)[kCount],
                            BinOf bin_of) {
  while (true) {
    float top = bounds[0];
#pragma unroll
    for (std::uint32_t k = 1; k < kCount; ++k) top = fmaxf(top, bounds[k]);
    if (__any_sync(kWholeWarp, top >= bar) == 0) return;
    std::uint32_t chosen = 0;
#pragma unroll
    for (std::uint32_t k = 1; k < kCount; ++k) chosen = bounds[k] == top ? k : chosen;
    Sums chosen_below = below[0];
#pragma unroll
    for (std::uint32_t k = 0; k < kCount; ++k) {
      chosen_below = k == chosen ? below[k] : chosen_below;
      bounds[k] = k == chosen ? kRuledOut : bounds[k];
    }
    if (top >= bar) search.consider(feature, bin_of(chosen), chosen_below, missing);
    bar = bits_as<float>(warp_max(bits_as<std::uint32_t>(round_bar(search.bar()))));
  }
}

// Half of the block takes the built node and half its sibling, so subtracting, keeping, searching and
// clearing all share one pass over the histograms. Each occupied bin stands for the split just below it,
// whose threshold follows from the occupied bin before. The missing bin stands for the split between it and
// all others.
template <std::uint32_t kPlanes, std::uint32_t kFeatures, std::uint32_t kNodeWarps, bool kBounded>
__global__ void __launch_bounds__(2 * kNodeWarps * kWarpSize, 8 / kNodeWarps)
    search_builds(const Wave wave, SplitMerger* mergers) {
  constexpr std::uint32_t kThreadBins = kPlanes > kHessianPlane ? 4 : 8;  // as many as registers hold
  constexpr std::uint32_t kNodeThreads = kNodeWarps * kWarpSize;
  constexpr std::uint32_t kPassBins = kNodeThreads / kFeatures * kThreadBins;
  constexpr std::uint32_t kParts = kGroupWidth / kFeatures;
  __shared__ cub::Uninitialized<EarlierBins> by_warp[2][2 * kNodeWarps][kFeatures];  // passes take turns
  follow_earlier_kernels();
  const HistogramSearch item(wave, blockIdx.x / kParts);
  const std::uint32_t column = threadIdx.x % kFeatures;
  const std::uint32_t lane = blockIdx.x % kParts * kFeatures + column;
  const std::uint32_t warp = warp_index() % kNodeWarps;
  const bool is_sibling = threadIdx.x >= kNodeThreads;
  const SearchedNode searched = is_sibling ? item.sibling : item.own;
  const std::uint32_t bins = searched.node != nullptr ? item.bins : 0;
  const std::uint32_t feature = item.group * kGroupWidth + lane;
  const bool may_use = searched.may_use(*item.task, feature) && !wave.table.dense.is_vacant(feature);
  const std::uint32_t drawn =
      kBounded && may_use && item.task->extra_trees ? item.task->drawn_bin(feature, searched.node->path) : 0;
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
  Sums first_cell[1];
  load_cells(first_cell, kMissingBin);
  const Sums missing = first_cell[0];
  SplitSearch search(limits, total, kBounded && searched.splittable ? searched.guard(*item.task) : Guard{});
  float bar = round_bar(search.bar());
  const bool any_missing = __any_sync(kWholeWarp, missing.rows != 0) != 0;
  EarlierBins before_pass{Sums{} - missing};
  for (std::uint32_t pass = 0; pass * kPassBins < item.bins; ++pass) {
    const std::uint32_t first_bin = pass * kPassBins + threadIdx.x % kNodeThreads / kFeatures * kThreadBins;
    const auto last_of = [&](unsigned bits) { return first_bin + 31 - __clz(bits); };
    Sums cells[kThreadBins];
    EarlierBins through;
    unsigned occupied = 0;
    load_cells(cells, first_bin);
#pragma unroll
    for (std::uint32_t k = 0; k < kThreadBins; ++k) {
      through.sums += cells[k];
      occupied |= (cells[k].rows != 0 ? 1U : 0U) << k;
    }
    if (occupied != 0) through.last_occupied = last_of(occupied);
#pragma unroll
    for (std::uint32_t distance = kFeatures; distance < kWarpSize; distance *= 2)
      through = through.from_below(distance) + through;
    auto* warps = by_warp[pass % 2] + (is_sibling ? kNodeWarps : 0);
    if (lane_index() + kFeatures >= kWarpSize) warps[warp][column].Alias() = through;
    __syncthreads();

    EarlierBins before;
#pragma unroll
    for (std::uint32_t other = 0; other < kNodeWarps; ++other) {
      if (other == warp) before = before_pass;
      before_pass = before_pass + warps[other][column].Alias();
    }
    if constexpr (kParts > 1) before = before + through.from_below(kFeatures);
    Sums below = before.sums;
    float bounds[kThreadBins];
#pragma unroll
    for (std::uint32_t k = 0; k < kThreadBins; ++k) {
      const std::uint32_t bin = first_bin + k;
      if (bin < bins && searched.kept != nullptr)
        write_cell(searched.kept + offset_of(bin), kPlanes, cells[k]);
      if (bin < bins && !is_sibling) write_cell(item.built + offset_of(bin), kPlanes, {});
      const bool candidate = drawn != 0 ? bin == drawn + 1 : cells[k].rows != 0 && below.rows != 0;
      bounds[k] = may_use && candidate ? 0 : kRuledOut;
      const Sums own = cells[k];
      cells[k] = k == 0 && first_bin == kMissingBin ? total - missing : below;
      below += own;
      if (kPlanes <= kHessianPlane) cells[k].hessian = cells[k].rows;  // which spares their registers
    }
    if (!searched.splittable) continue;
#pragma unroll
    for (std::uint32_t k = 0; k < kThreadBins; ++k) {
      const float best =
          any_missing ? fmaxf(bound.of(cells[k]), bound.of(cells[k] + missing)) : bound.of(cells[k]);
      bounds[k] = bounds[k] == 0 ? best : kRuledOut;
    }
    search_bins(search, bar, feature, cells, missing, bounds, [&](std::uint32_t k) -> std::uint32_t {
      if (drawn != 0) return drawn;
      if (first_bin + k == kMissingBin) return kLastBin;
      const unsigned earlier = occupied & ((1U << k) - 1);
      return item.task->threshold_bin(earlier != 0 ? last_of(earlier) : before.last_occupied, first_bin + k);
    });
  }
  Split best = best_of_node<kNodeWarps>(search.best());
  if (threadIdx.x % kNodeThreads != 0 || !searched.splittable) return;
  if (kParts == 1 || merge_part(mergers[blockIdx.x / kParts * 2 + is_sibling], blockIdx.x % kParts, best))
    wave.proposal(item.task->scratch, searched.index, item.group) = best;
}

template <Division kDivision>
void launch_search(const Stream& stream, const Wave& wave, std::uint32_t items, SplitMerger* mergers) {
  constexpr std::uint32_t kFeatures = kDivision.features;
  constexpr std::uint32_t kWarps = kDivision.warps;
  const Shape shape{items * (kGroupWidth / kFeatures), 2 * kWarps * kWarpSize};
  if (wave.planes > kHessianPlane)
    return launch_early<search_builds<3, kFeatures, kWarps, kDivision.bounded>>(stream, shape, wave, mergers);
  launch_early<search_builds<2, kFeatures, kWarps, kDivision.bounded>>(stream, shape, wave, mergers);
}

}  // namespace

void CudaBackend::search_groups(const Wave& wave, const Load& load) {
  const std::uint32_t items = load.builds * wave.table.dense.groups();
  if (wave.bounded) return launch_search<kForBoundedNodes>(stream_, wave, items, nullptr);
  if (items > 2 * few_searches()) return launch_search<kForManyNodes>(stream_, wave, items, nullptr);
  if (items > few_searches()) return launch_search<kForSeveralNodes>(stream_, wave, items, nullptr);
  launch_search<kForFewNodes>(stream_, wave, items, mergers_.get());
}

}  // namespace shardboost::cuda
