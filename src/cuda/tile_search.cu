#include <cub/util_type.cuh>

#include "cuda/best_split.cuh"
#include "cuda/bin_run.cuh"
#include "cuda/score_bound.cuh"

// When a step has many histograms, writing them out, reading them back and clearing them takes longer than
// adding up their rows. So the block that adds one up searches it in its tile, and then turns it into the
// sibling's.
namespace shardboost::cuda {
namespace {

// The whole block must call it, with a barrier between two calls. `own` may not be negative.
__device__ float block_max(float own) {
  __shared__ std::uint32_t by_warp[kBuildWarps];
  const std::uint32_t of_warp = warp_max(bits_as<std::uint32_t>(own));
  if (lane_index() == 0) by_warp[warp_index()] = of_warp;
  __syncthreads();
  return bits_as<float>(warp_max(by_warp[lane_index() % kBuildWarps]));
}

// What a block's threads share about a histogram. The built node has the first turn, and its sibling the
// second.
struct TileWork {
  struct Turn {
    ScoreBound<Sums> bound;
    SplitSearch search;
    Split* proposal;
    unsigned usable;  // a bit for each feature
    bool is_tight;
  };

  BuildShare share;
  BuildPiece piece;
  HistogramSearch item;
  Turn turns[2];
  Sums run_sums[kBuildWarps][kGroupWidth];
  Sums missing[kGroupWidth];

  [[nodiscard]] __device__ const SearchedNode& node(std::uint32_t turn) const {
    return turn == 0 ? item.own : item.sibling;
  }
  [[nodiscard]] __device__ std::uint32_t feature() const { return item.group * kGroupWidth + lane_index(); }

  // By one warp.
  __device__ void prepare_searches(const Wave& wave) {
    if (lane_index() == 0)
      item = HistogramSearch(wave, std::size_t{piece.build} * wave.table.dense.groups() + piece.group);
    __syncwarp();
#pragma unroll 1
    for (std::uint32_t turn = 0; turn < 2; ++turn) {
      const bool may_use =
          node(turn).may_use(*item.task, feature()) && !wave.table.dense.is_vacant(feature());
      const unsigned usable = __ballot_sync(kWholeWarp, may_use);
      if (lane_index() == 0) turns[turn].usable = usable;
    }
    if (lane_index() >= 2 || !node(lane_index()).splittable) return;
    const SearchedNode& own = node(lane_index());
    const Regularization limits = item.task->scratch.state->limits;
    Turn& turn = turns[lane_index()];
    turn.bound = {limits, own.node->sums};
    turn.search = {limits, own.node->sums};
    turn.proposal = &wave.proposal(item.task->scratch, own.index, item.group);
    turn.is_tight = turn.bound.is_tight(limits);
  }
};

// The phases are functions of their own, since each needs all of the registers. They all find it here.
__device__ __forceinline__ TileWork& tile_work() {
  __shared__ cub::Uninitialized<TileWork> work;
  return work.Alias();
}

// Calls work(bin, sums up to it less the missing, ScoreBound of splitting after it) for a thread's run.
template <std::uint32_t kPlanes, class Work>
__device__ void for_each_threshold(std::uint32_t turn, bool spilled, Work work) {
  const TileWork& shared = tile_work();
  const BinRun<kPlanes> run(shared.item, spilled);
  const ScoreBound bound = shared.turns[turn].bound;
  const Sums missing = shared.missing[lane_index()];
  Sums below = Sums{} - missing;
#pragma unroll 2
  for (std::uint32_t warp = 0; warp < warp_index(); ++warp) below += shared.run_sums[warp][lane_index()];
#pragma unroll 1
  for (std::uint32_t bin = run.first(); bin < run.end(); ++bin) {
    const Sums own = run[bin];
    float best = bound.of(below += own);
    if (missing.rows != 0) best = fmaxf(best, bound.of(below + missing));
    work(bin, below, own.rows != 0 && bin != kMissingBin ? best : kRuledOut);
  }
}

// The threshold with the highest bound in a thread's run.
struct Favourite {
  float bound = kRuledOut;
  float next_bound = kRuledOut;  // among the others
  std::uint32_t bin = 0;
  Sums below;
};

template <std::uint32_t kPlanes>
__device__ __noinline__ Favourite find_favourite(std::uint32_t turn, bool spilled) {
  Favourite top;
  for_each_threshold<kPlanes>(turn, spilled, [&](std::uint32_t bin, const Sums& below, float bound) {
    top.next_bound = fmaxf(top.next_bound, fminf(bound, top.bound));
    if (bound > top.bound) top.bound = bound, top.bin = bin, top.below = below;
  });
  return top;
}

__device__ __forceinline__ void consider(std::uint32_t turn, std::uint32_t bin, const Sums& below,
                                         Split& best) {
  const TileWork& shared = tile_work();
  consider_threshold(shared.turns[turn].search, shared.feature(), bin, below, shared.missing[lane_index()],
                     best);
}

__device__ __noinline__ Split split_after(std::uint32_t turn, std::uint32_t bin, const Sums below) {
  Split best;
  consider(turn, bin, below, best);
  return best;
}

template <std::uint32_t kPlanes>
__device__ __noinline__ Split best_of_run(std::uint32_t turn, bool spilled, float bar) {
  Split best;
  for_each_threshold<kPlanes>(turn, spilled, [&](std::uint32_t bin, const Sums& below, float bound) {
    if (bound >= bar) consider(turn, bin, below, best);
  });
  return best;
}

// Only the most promising thresholds get the exact formula, and others only if they could still win. The
// whole block must call it.
template <std::uint32_t kPlanes>
__device__ __forceinline__ void propose_best(std::uint32_t turn, bool spilled, const Favourite top) {
  const TileWork& shared = tile_work();
  const TileWork::Turn& node = shared.turns[turn];
  const float highest = block_max(fmaxf(top.bound, 0));
  float bar = node.is_tight ? fminf(highest * ScoreBound<Sums>::kLeastShare, 0x1p90F) : 0;
  Split best;
  if (top.bound >= bar) best = split_after(turn, top.bin, top.below);
  bar = fmaxf(bar, round_bar(greater(node.search.bar(), node.search.bar_for(best.gain))));
  bar = bits_as<float>(warp_max(bits_as<std::uint32_t>(bar)));
  if (top.next_bound >= bar) best = best_of_run<kPlanes>(turn, spilled, bar);
  if (best.exists()) {
    const std::uint32_t next = BinRun<kPlanes>::next_occupied(best.condition.bin, shared.item.bins);
    best.condition.bin = shared.item.task->threshold_bin(best.condition.bin, next);
  }
  propose<kBuildWarps>(best, best.condition.feature, turn, *node.proposal);
}

// Makes the tile the histogram of the turn's node. True if this thread's run has outgrown it.
template <std::uint32_t kPlanes>
__device__ __noinline__ bool take_turn(std::uint32_t turn, bool spilled) {
  TileWork& shared = tile_work();
  BinRun<kPlanes> run(shared.item, spilled);
  shared.run_sums[warp_index()][lane_index()] =
      run.subtract_and_keep(turn == 0 ? nullptr : shared.item.parent, shared.node(turn).kept);
  if (turn == 0 && shared.item.parent != nullptr) run.prefetch(shared.item.parent);
  if (warp_index() == 0) shared.missing[lane_index()] = run[kMissingBin];
  __syncthreads();
  return run.spilled();
}

// Leaves the tile and the built histogram clear.
template <std::uint32_t kPlanes>
__device__ void search_tile(bool spilled) {
  const TileWork& shared = tile_work();
#pragma unroll 1
  for (std::uint32_t turn = 0; turn < (shared.item.parent != nullptr ? 2 : 1); ++turn) {
    spilled = take_turn<kPlanes>(turn, spilled);
    if (!shared.node(turn).splittable) continue;
    const bool usable = (shared.turns[turn].usable >> lane_index() & 1) != 0;
    propose_best<kPlanes>(turn, spilled, usable ? find_favourite<kPlanes>(turn, spilled) : Favourite{});
  }
  BinRun<kPlanes>(shared.item, spilled).clear();
}

// True for the block that brings the last rows of a histogram. The whole block must call it.
__device__ bool completes(const BuildPiece& piece, RowIndex& added) {
  __threadfence();
  __syncthreads();
  const RowIndex own = piece.end - piece.first;
  const bool is_last = threadIdx.x == 0 && atomicAdd(&added, own) + own == piece.node_rows;
  if (is_last) added = 0;
  __threadfence();
  return __syncthreads_or(is_last) != 0;
}

// True if some of the sums are in the histogram instead of the tile, as all are unless the piece is whole.
template <std::uint32_t kPlanes>
__device__ __noinline__ bool add_piece(const BinnedTable& table) {
  const BuildPiece piece = tile_work().piece;
  PieceAdder<std::uint8_t, kPlanes, false> adder(table, piece);
  const bool spilled = adder.add_and_keep_tile();
  if (piece.whole) return spilled;
  adder.empty_tile();
  return true;
}

template <std::uint32_t kPlanes>
__global__ void __launch_bounds__(kBuildThreads, kTilesPerProcessor)
    build_and_search_tiles(const __grid_constant__ Wave wave, RowIndex* rows_by_share) {
  constexpr std::int64_t kSearchRowsPerBin = 16;
  const PieceRules rules{.added_cost = kSearchRowsPerBin * wave.table.dense.most_bins};
  TileWork& shared = tile_work();
  clear_tile(wave.table.dense.most_bins, kPlanes);
  follow_earlier_kernels();
  if (threadIdx.x == 0) shared.share = BuildShare(wave, blockIdx.x, gridDim.x, rules);
  while (__syncthreads_or(threadIdx.x == 0 && shared.share.take(wave, shared.piece)) != 0) {
    // The last warp is the least likely to have rows.
    if (warp_index() == kBuildWarps - 1) shared.prepare_searches(wave);
    const bool spilled = add_piece<kPlanes>(wave.table);
    if (shared.piece.whole || completes(shared.piece, rows_by_share[shared.share.first_share()]))
      search_tile<kPlanes>(spilled);
  }
}

// A search in a tile has a longer latency, which only large histograms repay, and only if each block has
// several.
bool tiles_are_faster(const Wave& wave, std::size_t items, std::uint32_t blocks) {
  constexpr std::size_t kLeastItemsPerBlock = 3;
  constexpr std::size_t kLeastFeatureWords = 384;
  const DenseTable& table = wave.table.dense;
  return items >= kLeastItemsPerBlock * blocks &&
         std::size_t{table.all_bins} * wave.planes >= kLeastFeatureWords * table.groups();
}

}  // namespace

bool CudaBackend::build_and_search_groups(const Wave& wave, const Load& load) {
  constexpr std::size_t kOtherSharedBytes = sizeof(TileWork) + 2048;  // with the driver's
  const std::size_t tile_bytes = wave.table.dense.most_bins * wave.planes * kGroupWidth * sizeof(int);
  const std::size_t room =
      std::min(shared_bytes_per_block_, shared_bytes_per_processor_ / kTilesPerProcessor);
  const std::size_t items = std::size_t{load.builds} * wave.table.dense.groups();
  if (items == 0 || wave.bounded || wave.table.dense.two_byte || tile_bytes + kOtherSharedBytes > room)
    return false;
  if (!prefers_tiles_ && !tiles_are_faster(wave, items, tile_blocks())) return false;
  const Shape shape{tile_blocks(), kBuildThreads, tile_bytes};
  if (wave.planes > kHessianPlane) {
    launch_early<build_and_search_tiles<3>>(stream_, shape, wave, rows_by_share_.get());
  } else {
    launch_early<build_and_search_tiles<2>>(stream_, shape, wave, rows_by_share_.get());
  }
  return true;
}

}  // namespace shardboost::cuda
