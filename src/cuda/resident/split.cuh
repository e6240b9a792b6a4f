#pragma once

#include "cuda/resident/histogram.cuh"
#include "cuda/score_bound.cuh"

namespace shardboost::cuda::resident {

// A thread's share of a slice of numbers: a 32nd of one column's bins.
template <class Word>
struct Stretch {
  static constexpr std::uint32_t kPerColumn = kWorkerThreads / kSliceColumns;
  static constexpr std::uint32_t kMostBins = kMostSliceBins / kPerColumn;

  Cell<Word> cells[kMostBins];
  std::uint32_t bins;  // of the slice

  static __device__ std::uint32_t column() { return threadIdx.x % kSliceColumns; }
  [[nodiscard]] __device__ std::uint32_t span() const { return divide_up(bins, kPerColumn); }
  [[nodiscard]] __device__ std::uint32_t first_bin() const { return threadIdx.x / kSliceColumns * span(); }

  // Calls work(k) for each of the span's cells, and perhaps for some empty ones. Few branches come between
  // the calls, so that they overlap.
  template <class Work>
  __device__ void for_each(Work work) const {
#pragma unroll
    for (std::uint32_t k = 0; k < kMostBins; ++k) {
      if (k == 2 && span() <= k) break;
      work(k);
    }
  }

  // Calls work(cells[k], its place in the histogram) for those that are there.
  template <class Work>
  __device__ void for_each_cell(Work work) {
    const std::uint32_t first = first_bin();
    const std::uint32_t count = first < bins ? lesser(span(), bins - first) : 0;
    for_each([&](std::uint32_t k) {
      if (k < count) work(cells[k], (first + k) * kSliceColumns + column());
    });
  }
};

// The best split of a slice of numbers, if it is in this thread's stretch. Only the most promising by
// ScoreBound get the exact formula, and others only if they could still win.
template <class Word>
__device__ __forceinline__ Split search_numbers(const Worker& worker, std::uint32_t turn,
                                                Stretch<Word>& stretch) {
  using Own = Cell<Word>;
  constexpr int kPlaces = Stretch<Word>::kMostBins;
  __shared__ cub::Uninitialized<Own> warp_sums[kWorkerWarps][kSliceColumns];
  __shared__ cub::Uninitialized<Own> missing_cells[kSliceColumns];
  __shared__ std::uint8_t occupied_bins[kWorkerThreads];  // by thread, a bit for each
  __shared__ int warp_tops[kWorkerWarps];
  const Child& node = worker.child(turn);
  const std::uint32_t column = stretch.column();
  if (threadIdx.x < kSliceColumns) missing_cells[column].Alias() = stretch.cells[0], stretch.cells[0] = {};
  Own all;
  unsigned occupied = 0;
  stretch.for_each([&](std::uint32_t k) {
    all += stretch.cells[k];
    occupied |= (stretch.cells[k].rows != 0 ? 1U : 0U) << k;
  });
  occupied_bins[threadIdx.x] = occupied;
  Own before = all.running_sum(kSliceColumns);
  if (lane_index() >= kWarpSize - kSliceColumns) warp_sums[warp_index()][column].Alias() = before;
  __syncthreads();

  // A bound's bits, which are in its order, with its place in the lowest.
  int top = -1;
  int second = -1;
  const Own& missing = missing_cells[column].Alias();
  const std::uint32_t feature = worker.slice.features[column];
  unsigned candidates = (worker.usable[turn] >> column & 1) != 0 ? occupied : 0;
  if (const std::uint32_t drawn = worker.draws[turn][column]; drawn != 0)
    candidates = drawn - stretch.first_bin() < stretch.span() ? 1U << (drawn - stretch.first_bin()) : 0;
  if (__any_sync(kWholeWarp, candidates != 0) != 0) {
    before = before - all;
#pragma unroll
    for (std::uint32_t warp = 0; warp + 1 < kWorkerWarps; ++warp) {
      if (warp < warp_index()) before += warp_sums[warp][column].Alias();
    }
    const ScoreBound<Own> bound(worker.state.limits, Own::of(node.sums));
    const std::uint32_t sides = __any_sync(kWholeWarp, missing.rows != 0) != 0 ? 2 : 1;
#pragma unroll 1
    for (std::uint32_t side = 0; side < sides; ++side) {
      Own left = side == 0 ? before : before + missing;
      const unsigned own = side == 0 || missing.rows != 0 ? candidates : 0;
      stretch.for_each([&](std::uint32_t k) {
        const int bits = (bits_as<int>(bound.of(left += stretch.cells[k])) & -kPlaces) | k;
        const int key = (own >> k & 1) != 0 ? bits : -1;
        second = greater(second, lesser(top, key));
        top = greater(top, key);
      });
    }
  }
  const std::uint32_t warp_top = warp_max(static_cast<std::uint32_t>(greater(top, 0)));
  if (lane_index() == 0) warp_tops[warp_index()] = warp_top;
  __syncthreads();

  const SplitSearch& search = worker.searches[turn][0];
  float bar = 0;
  if (!worker.task.bounded && ScoreBound<Own>::is_tight(worker.state.limits)) {
    const std::uint32_t slice_top =
        warp_max(static_cast<std::uint32_t>(warp_tops[lane_index() % kWorkerWarps]));
    bar = fminf(bits_as<float>(slice_top / kPlaces * kPlaces) * ScoreBound<Own>::kLeastShare, 0x1p90F);
  }
  Split best;
  if (warp_top < bits_as<std::uint32_t>(bar)) return best;
  unsigned due = top >= bits_as<int>(bar) ? 1U << top % kPlaces : 0;
  // The formula needs the cells' registers, so these are indexed, which puts them in local memory.
  cub::Uninitialized<Own> sums_through[kPlaces];
  if (due != 0)
    stretch.for_each([&](std::uint32_t k) { sums_through[k].Alias() = before += stretch.cells[k]; });
    // One loop takes the top bin and then the others, since the formula is long.
#pragma unroll 1
  for (std::uint32_t round = 0; round < 2; ++round) {
    for (; due != 0; due &= due - 1) {
      const std::uint32_t place = __ffs(due) - 1;
      consider_threshold(search, feature, stretch.first_bin() + place, sums_through[place].Alias().sums(),
                         missing.sums(), best);
    }
    if (round == 1) break;
    bar = fmaxf(bar, round_bar(greater(search.bar(), search.bar_for(best.gain))));
    if (second >= static_cast<int>(warp_max(bits_as<std::uint32_t>(bar))))
      due = candidates & ~(1U << top % kPlaces);
  }

  if (!best.exists() || best.condition.bin == kLastBin) return best;
  std::uint32_t thread = threadIdx.x;
  unsigned later = occupied & ~1U << (best.condition.bin - stretch.first_bin());
  while (later == 0 && (thread += kSliceColumns) < kWorkerThreads) later = occupied_bins[thread];
  const std::uint32_t next_bin =
      later != 0 ? thread / kSliceColumns * stretch.span() + __ffs(later) - 1 : kNoBin;
  best.condition.bin = worker.task.threshold_bin(best.condition.bin, next_bin);
  return best;
}

}  // namespace shardboost::cuda::resident
