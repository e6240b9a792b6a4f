#pragma once

#include <cstdint>
#include <cuda/atomic>

#include "core/tree/level_splits.hpp"
#include "cuda/best_split.cuh"
#include "cuda/block_team.cuh"
#include "cuda/resident/scratch.hpp"
#include "cuda/warp.cuh"

namespace shardboost::cuda::resident {

using WorkerThreads = TeamOf<kWorkerThreads>;
inline constexpr std::uint32_t kWorkerWarps = kWorkerThreads / kWarpSize;

// Through such a word, what a worker wrote before a release is seen by one that acquires.
template <class Word>
using Signal = ::cuda::atomic_ref<Word, ::cuda::thread_scope_device>;

// A node's rows are a run of one of two lists, which alternate by depth. The root has no list: its rows are
// all of them, in or out of the bag. Once it is split, the arrays by row are free to be the second list.
struct RowList {
  RowIndex* rows;
  QuantizedPair* pairs;

  __device__ RowList(const TreeScratch& tree, std::uint32_t depth)
      : rows(depth % 2 == 1 ? tree.listed_rows : (depth == 0 ? nullptr : tree.positions)),
        pairs(depth % 2 == 1 ? tree.listed_pairs : tree.pairs) {}

  // Each place is read once, so it is kept out of the nearest cache.
  [[nodiscard]] __device__ RowIndex row(RowIndex place) const {
    return rows != nullptr ? __ldcg(rows + place) : place;
  }
  [[nodiscard]] __device__ QuantizedPair pair(RowIndex place) const {
    return bits_as<QuantizedPair>(__ldcg(reinterpret_cast<const float2*>(pairs + place)));
  }
};

// What a worker's threads share: its tree, its place in the team, and the task in hand.
struct Worker {
  Wave wave;
  Scratch scratch;
  TreeTask task;
  TreeState state;
  TreeMemory memory;
  const ColumnSlice* slices;
  std::uint32_t slice_count;
  std::uint32_t tree;
  std::uint32_t first_worker;  // of the team
  std::uint32_t team_size;
  std::uint32_t arrivals;  // that the team has made, once all its workers are as far as this one
  Step step;
  NodeBuild build;
  ColumnSlice slice;
  std::uint32_t slice_index;
  // Of the built node and its sibling. They only work out gains, so that no thread needs registers for one.
  SplitSearch searches[2][kSliceColumns];  // the first serves a whole slice of numbers
  std::uint32_t level_bins[kSliceColumns];
  std::uint32_t draws[2][kSliceColumns];  // under extra_trees a number's bin or a category's draw, and else 0
  bool shares_search;                     // with another worker, which takes the other node
  std::uint8_t usable[2];                 // a bit for each column that they may split on

  [[nodiscard]] __device__ const Child& child(std::uint32_t turn) const {
    return turn == 0 ? build.own : build.sibling;
  }

  [[nodiscard]] __device__ std::uint32_t rank() const { return blockIdx.x - first_worker; }

  // `stamp` names the step. All of the team must call it; the leader has the step, and the others get it.
  __device__ void share_step(std::uint64_t stamp) {
    __syncthreads();
    if (team_size == 1) return;
    if (threadIdx.x == 0) {
      Signals& signals = *in_device_memory(memory.signals);
      const Signal<std::uint64_t> published(signals.published);
      if (rank() == 0) {
        signals.step = step;
        signals.tasks_taken = team_size;
        if (!step.has_builds()) signals.arrivals = 0;
        published.store(stamp, ::cuda::memory_order_release);
      } else {
        while (published.load(::cuda::memory_order_acquire) != stamp) continue;
        step = signals.step;
      }
    }
    __syncthreads();
  }

  // If it `waits`, it goes on when all of the team have arrived, and sees what they wrote before.
  __device__ void arrive(bool waits) {
    __syncthreads();
    if (team_size == 1) return;
    if (threadIdx.x == 0) {
      const Signal<std::uint32_t> arrived(in_device_memory(memory.signals)->arrivals);
      const std::uint32_t all = arrivals += team_size;
      arrived.fetch_add(1, ::cuda::memory_order_release);
      while (waits && static_cast<std::int32_t>(arrived.load(::cuda::memory_order_acquire) - all) < 0)
        continue;
    }
    if (waits) __syncthreads();
  }

  // By one warp, a lane for each column of each node.
  __device__ void prepare_searches() {
    const std::uint32_t turn = lane_index() / kSliceColumns % 2;
    const Child& node = child(turn);
    const std::uint32_t column = lane_index() % kSliceColumns;
    const std::uint32_t feature = slice.features[column];
    const FeatureSample& sample = task.features;
    const bool may_use = node.searched && feature != kNoFeature &&
                         (sample.by_node == sample.by_tree || sample.has(feature, build.depth, node.path)) &&
                         task.interactions.allows(task.scratch.nodes, node.index, feature);
    const unsigned columns = __ballot_sync(kWholeWarp, may_use) >> lane_index();
    if (lane_index() == turn * kSliceColumns) usable[turn] = columns;
    if (lane_index() < 2 * kSliceColumns) {
      draws[turn][column] = !may_use || !task.extra_trees       ? 0
                            : slice.kind == ColumnKind::numbers ? task.drawn_bin(feature, node.path)
                                                                : task.draw(feature, node.path);
    }
    if (lane_index() < 2 * kSliceColumns &&
        (slice.kind == ColumnKind::numbers ? column == 0 && node.searched : may_use)) {
      Regularization limits = state.limits;
      if (slice.kind != ColumnKind::numbers) {
        const std::uint32_t bins = level_bins[column] = wave.table.feature_bins[feature];
        if (!LevelSplits::one_hot(task.levels, bins))
          limits = LevelSplits{task.levels, state, feature}.run_limits();
      }
      searches[turn][column] = {limits, node.sums, guard(node)};
    }
    __syncwarp();
  }

  [[nodiscard]] __device__ Guard guard(const Child& node) const {
    return task.bounded ? Guard{task.scratch.bounds + node.index, task.directions} : Guard{};
  }
};

// The phases for categories are functions of their own, which keeps the others short. They all find it here.
__device__ __forceinline__ Worker& this_worker() {
  __shared__ cub::Uninitialized<Worker> worker;
  return worker.Alias();
}

// Room for a tile, and after it a WarpLevels for each warp.
extern __shared__ int4 worker_memory[];

template <class T>
__device__ __forceinline__ T* in_place_of_tile() {
  return reinterpret_cast<T*>(worker_memory);
}

// A byte for each row.
struct ByteColumn {
  const std::uint8_t* first;
  std::uint32_t stride;

  // Of a category, the low byte of its bin.
  static __device__ ByteColumn of(const BinnedTable& table, std::uint32_t feature, bool category) {
    if (category)
      return {reinterpret_cast<const std::uint8_t*>(&table.levels.bin(0, table.levels.column_of[feature])),
              2 * table.levels.count};
    if (table.dense.columns == nullptr)
      return {static_cast<const std::uint8_t*>(table.dense.bins) + table.dense.cell(0, feature), kGroupWidth};
    return {static_cast<const std::uint8_t*>(table.dense.columns) + table.dense.column_cell(0, feature), 1};
  }

  __device__ std::uint32_t operator[](RowIndex row) const { return __ldg(first + std::size_t{row} * stride); }
};

// Copies between device and shared memory with a thread for each word, from `first_thread` on.
template <class T>
__device__ __forceinline__ void copy_together(T& to, const T& from, std::uint32_t first_thread = 0) {
  static_assert(sizeof(T) % sizeof(std::uint64_t) == 0 && sizeof(T) <= 3 * kWarpSize * sizeof(std::uint64_t));
  const std::uint32_t word = threadIdx.x - first_thread;
  if (word < sizeof(T) / sizeof(std::uint64_t))
    reinterpret_cast<std::uint64_t*>(&to)[word] = reinterpret_cast<const std::uint64_t*>(&from)[word];
}

}  // namespace shardboost::cuda::resident
