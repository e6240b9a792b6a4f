#pragma once

#include "core/tree/level_splits.hpp"
#include "cuda/resident/histogram.cuh"

// Splits on a category. A warp takes each column of a slice of levels; for one of many levels, the whole
// worker puts them in order. The lanes of a warp then try a run each.
namespace shardboost::cuda::resident {

// What the threads that search one column share. They can sort this many keys.
template <std::uint32_t kKeys>
struct alignas(16) LevelScratch {
  std::uint32_t keys[kKeys];
  std::uint16_t bins[kKeys];
  std::uint16_t ends[2][kKeys / 2];        // bins, in order
  std::uint64_t cutoffs[2][kWorkerWarps];  // by end, a key above its bin
  std::uint32_t collected;
};

using WarpLevels = LevelScratch<kMostLevelBins>;
using WorkerLevels = LevelScratch<2 * kLongestRun>;

// A thread's best split, and which levels it sends left.
struct LevelChoice {
  Split split;
  std::uint32_t run = 0;  // the bin of a lone level; else the end times kEnd, plus the length

  static constexpr std::uint32_t kEnd = 1 << 16;

  // Orders equal gains as Split::beats() does, and then as a serial search meets them.
  [[nodiscard]] __device__ std::uint32_t tie() const {
    return (std::uint32_t{split.condition.bin} * 2 + (split.condition.missing_left ? 1 : 0)) * 2 * kEnd + run;
  }
};

// The bins that may be occupied: those in a list, or else all, in runs of 32 in bit-reversed order, so that
// the first few hundred are a fair sample even if the codes follow the label.
struct Occupied {
  const std::uint16_t* listed;
  std::uint32_t count;
  std::uint32_t shift = 0;

  static __device__ Occupied all(std::uint32_t bins) {
    const std::uint32_t shift = lesser<std::uint32_t>(__clz((bins - 1) / kWarpSize), 31);
    return {nullptr, bins <= kWorkerThreads ? bins : kWarpSize << (32 - shift),
            bins <= kWorkerThreads ? 0 : shift};
  }

  // It may be past the last bin.
  __device__ std::uint32_t operator[](std::uint32_t i) const {
    if (listed != nullptr) return listed[i];
    return shift == 0 ? i : (__brev(i / kWarpSize) >> shift) * kWarpSize + i % kWarpSize;
  }
};

// `cell_at(bin)` gives one column's cells. kThreads neighbours search together: a warp, or the whole worker.
template <std::uint32_t kThreads, std::uint32_t kKeys, class CellAt>
class LevelSearch {
 public:
  __device__ LevelSearch(const Worker& worker, std::uint32_t turn, std::uint32_t column, CellAt cell_at,
                         LevelScratch<kKeys>& scratch)
      : splits_{worker.task.levels,        worker.state, worker.slice.features[column],
                worker.child(turn).sums,   {},           cell_at(kMissingBin).rows != 0,
                worker.draws[turn][column]},
        one_hot_(LevelSplits::one_hot(worker.task.levels, worker.level_bins[column])),
        search_(worker.searches[turn][column]),
        bins_(worker.level_bins[column]),
        cell_at_(cell_at),
        scratch_(scratch) {}

  // Only the first warp of the threads has any.
  [[nodiscard]] __device__ LevelChoice best(const Occupied& occupied) const {
    if (one_hot_) return rank() < kWarpSize ? best_lone_level() : LevelChoice{};
    const std::uint32_t longest = order_ends(occupied);
    return rank() < kWarpSize ? best_run(longest) : LevelChoice{};
  }

  // The first warp writes the ascending bins that the best of its choices lists.
  __device__ void write_set(const LevelChoice& own, std::uint16_t* set) const {
    const std::uint32_t winner = best_lane(own.split.gain, own.tie());
    if (__shfl_sync(kWholeWarp, own.split.gain, winner) <= 0) return;
    const std::uint32_t run = __shfl_sync(kWholeWarp, own.run, winner);
    if (one_hot_) {
      if (lane_index() == 0) set[0] = run;
      return;
    }
    const std::uint16_t* bins = scratch_.ends[run / LevelChoice::kEnd];
    const std::uint32_t length = run % LevelChoice::kEnd;
    for (std::uint32_t i = lane_index(); i < length; i += kWarpSize) {
      std::uint32_t place = 0;
#pragma unroll 4
      for (std::uint32_t j = 0; j < length; ++j)
        place += (bins[j] != kMissingBin) & (bins[j] < bins[i]) ? 1 : 0;
      if (bins[i] != kMissingBin) set[place] = bins[i];
    }
  }

 private:
  using Own = decltype(std::declval<CellAt>()(0U));
  static constexpr std::uint64_t kNoCutoff = ~std::uint64_t{0};
  static constexpr bool kAlwaysFits = kThreads == kWarpSize;

  static __device__ std::uint32_t rank() { return threadIdx.x % kThreads; }
  static __device__ void synchronize() {
    if (kThreads == kWarpSize) return __syncwarp();
    __syncthreads();
  }

  // Unique, and in the order in which `end` takes the levels.
  static __device__ std::uint64_t rank_at(std::uint32_t end, std::uint32_t key, std::uint32_t bin) {
    return std::uint64_t{end == 0 ? key : ~key} << 16 | bin;
  }

  // Calls work(key, bin) for this thread's share of the levels that are in the order.
  template <class Work>
  __device__ void for_each_level(const Occupied& occupied, Work work) const {
    constexpr std::uint32_t kInFlight = kAlwaysFits ? 1 : 4;
    const LevelOrder order(splits_.rules, splits_.state);
    for (std::uint32_t base = rank(); base < occupied.count; base += kInFlight * kThreads) {
      std::uint32_t bins[kInFlight];
      Own cells[kInFlight];
#pragma unroll
      for (std::uint32_t k = 0; k < kInFlight; ++k) {
        bins[k] = base + k * kThreads < occupied.count ? occupied[base + k * kThreads] : kNoBin;
        if (bins[k] < bins_) cells[k] = cell_at_(bins[k]);
      }
#pragma unroll
      for (std::uint32_t k = 0; k < kInFlight; ++k) {
        if (order.has(cells[k].sums()))
          work(order.key(static_cast<float>(cells[k].gradient), static_cast<float>(cells[k].hessian)),
               bins[k]);
      }
    }
  }

  // Returns how many levels `end` ranks no higher than the cutoff. The first kKeys to come are kept.
  __device__ std::uint32_t collect(const Occupied& occupied, std::uint32_t end, std::uint64_t cutoff) const {
    if (rank() == 0) scratch_.collected = 0;
    synchronize();
    for_each_level(occupied, [&](std::uint32_t key, std::uint32_t bin) {
      if (rank_at(end, key, bin) > cutoff) return;
      const std::uint32_t place = atomicAdd(&scratch_.collected, 1U);
      if (place < kKeys) scratch_.keys[place] = key, scratch_.bins[place] = bin;
    });
    synchronize();
    return scratch_.collected;
  }

  // Puts the first `longest` of the collected levels at ends [first_end, last_end], and the last in their
  // cutoffs.
  __device__ void sort(std::uint32_t count, std::uint32_t longest, std::uint32_t first_end,
                       std::uint32_t last_end) const {
    for (std::uint32_t i = rank(); i < count; i += kThreads) {
      const std::uint32_t key = scratch_.keys[i];
      const std::uint32_t bin = scratch_.bins[i];
      std::uint32_t lower = 0;
      std::uint32_t higher = 0;
#pragma unroll 8
      for (std::uint32_t j = 0; j < count; ++j) {
        lower += scratch_.keys[j] < key ? 1 : 0;
        higher += scratch_.keys[j] > key ? 1 : 0;
      }
      std::uint32_t tied_ahead = 0;
      for (std::uint32_t j = 0; lower + higher + 1 != count && j < count; ++j)
        tied_ahead += (scratch_.keys[j] == key) & (scratch_.bins[j] < bin) ? 1 : 0;
      for (std::uint32_t end = first_end; end <= last_end; ++end) {
        const std::uint32_t place = (end == 0 ? lower : higher) + tied_ahead;
        if (place < longest) scratch_.ends[end][place] = bin;
        if (place + 1 == longest) scratch_.cutoffs[end][0] = rank_at(end, key, bin);
      }
    }
    synchronize();
  }

  // Sets cutoffs that leave each end enough levels, and as a rule few more, and returns how many there are in
  // all. Each thread finds the first of its share, and each warp vouches for an eighth of a run from those.
  __device__ std::uint32_t find_cutoffs(const Occupied& occupied) const {
    if (rank() == 0) scratch_.collected = 0;
    synchronize();
    std::uint64_t firsts[2] = {kNoCutoff, kNoCutoff};
    std::uint32_t present = 0;
    for_each_level(occupied, [&](std::uint32_t key, std::uint32_t bin) {
      ++present;
      firsts[0] = lesser(firsts[0], rank_at(0, key, bin));
      firsts[1] = lesser(firsts[1], rank_at(1, key, bin));
    });
    atomicAdd(&scratch_.collected, present);
    const std::uint32_t share = divide_up(lesser(splits_.rules.most_listed, kLongestRun), kWorkerWarps);
#pragma unroll
    for (std::uint32_t end = 0; end < 2; ++end) {
      // Coarser ranks are quicker to compare, and a higher cutoff is safe.
      auto own = static_cast<std::uint32_t>(~(firsts[end] >> 16));
      std::uint32_t last = 0;
      for (std::uint32_t taken = 0; taken < share; ++taken) {
        last = warp_max(own);
        own = own == last ? 0 : own;
      }
      if (lane_index() == 0) scratch_.cutoffs[end][warp_index()] = std::uint64_t{~last} << 16 | kLastBin;
    }
    synchronize();
    present = scratch_.collected;
    synchronize();
    return present;
  }

  // Fills both ends, and returns their length.
  __device__ std::uint32_t order_ends(const Occupied& occupied) const {
    const std::uint32_t at_most = kAlwaysFits || occupied.count <= kKeys ? 0 : find_cutoffs(occupied);
    const bool fits = at_most <= kKeys;
    std::uint32_t longest = 0;
#pragma unroll 1
    for (std::uint32_t end = 0; end < (fits ? 1 : 2); ++end) {
      std::uint64_t cutoff = fits ? kNoCutoff : 0;
      for (std::uint32_t warp = 0; !fits && warp < kWorkerWarps; ++warp)
        cutoff = greater(cutoff, scratch_.cutoffs[end][warp]);
      // If too many are left, the end of those that were kept gives a lower cutoff.
      for (std::uint32_t count = kKeys + 1; count > kKeys; cutoff = scratch_.cutoffs[end][0]) {
        count = collect(occupied, end, cutoff);
        longest = splits_.longest_run(fits ? count : at_most);
        sort(lesser(count, kKeys), longest, end, fits ? 1 : end);
      }
    }
    return longest;
  }

  [[nodiscard]] __device__ LevelChoice best_lone_level() const {
    LevelChoice best;
    for (std::uint32_t bin = lane_index(); bin < bins_; bin += kWarpSize) {
      const Sums left = cell_at_(bin).sums();
      if (keep_if_best(search_, splits_.condition_of(left, 1, bin == kMissingBin), left, best.split))
        best.run = bin;
    }
    return best;
  }

  // As LevelSplits::best_run(), with half of the warp for each end and a lane for each length.
  [[nodiscard]] __device__ LevelChoice best_run(std::uint32_t longest) const {
    constexpr std::uint32_t kLanes = kWarpSize / 2;
    const std::uint32_t end = lane_index() / kLanes;
    const unsigned own_lanes = 0xffffU << (end * kLanes);
    const std::int64_t group_rows = splits_.rules.min_group_rows;
    LevelChoice best;
    Own earlier;
    bool earlier_missing = false;
    std::int64_t next_try = greater(splits_.state.limits.min_rows, group_rows);
#pragma unroll 1
    for (std::uint32_t first = 0; first < longest; first += kLanes) {
      const std::uint32_t length = first + lane_index() % kLanes + 1;
      const bool exists = length <= longest;
      const std::uint32_t bin = exists ? scratch_.ends[end][length - 1] : kNoBin;
      const Own left = earlier + (exists ? cell_at_(bin) : Own{}).running_sum(1, kLanes);
      const unsigned missing_lanes = __ballot_sync(kWholeWarp, bin == kMissingBin) & own_lanes;
      const bool has_missing = earlier_missing || (missing_lanes & (2 * lower_lanes() + 1)) != 0;
      // Where every level adds a whole group, each length is tried, if it has the rows that any split needs.
      bool tried = exists && group_rows <= splits_.rules.min_level_rows;
      while (group_rows > splits_.rules.min_level_rows) {
        const unsigned due = __ballot_sync(kWholeWarp, exists && left.rows >= next_try);
        if (due == 0) break;
        const std::uint32_t lane = __ffs(due & own_lanes) - 1;
        const std::uint32_t rows = __shfl_sync(kWholeWarp, left.rows, lane);
        tried = tried || lane == lane_index();
        if ((due & own_lanes) != 0) next_try = rows + group_rows;
      }
      if (tried && splits_.tries(length, longest) &&
          keep_if_best(search_, splits_.condition_of(left.sums(), length, has_missing), left.sums(),
                       best.split))
        best.run = end * LevelChoice::kEnd + length;
      earlier = left.from_lane(end * kLanes + kLanes - 1);
      earlier_missing = earlier_missing || missing_lanes != 0;
    }
    return best;
  }

  LevelSplits splits_;
  bool one_hot_;
  const SplitSearch& search_;
  std::uint32_t bins_;
  CellAt cell_at_;
  LevelScratch<kKeys>& scratch_;
};

}  // namespace shardboost::cuda::resident
