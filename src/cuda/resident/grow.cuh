#pragma once

#include "cuda/resident/columns.cuh"
#include "cuda/resident/frontier.cuh"
#include "cuda/resident/task.cuh"

namespace shardboost::cuda::resident {

inline constexpr std::size_t kWorkerBytes = kTileCells * sizeof(int4) + kWorkerWarps * sizeof(WarpLevels);
static_assert(sizeof(QueueScratch) <= kWorkerBytes);

// Takes up a tree, as one of `size` workers from `first` on.
__device__ __forceinline__ void join_team(const Wave& wave, const Scratch& scratch, std::uint32_t tree,
                                          std::uint32_t first, std::uint32_t size) {
  Worker& worker = this_worker();
  const TreeTask& task = wave.tasks[tree];
  __syncthreads();
  copy_together(worker.task, task);
  copy_together(worker.memory, scratch.trees[tree], 3 * kWarpSize);
  if (warp_index() == 4) copy_together(worker.state, *task.scratch.state, 4 * kWarpSize);
  if (threadIdx.x == 5 * kWarpSize) worker.wave = wave, worker.scratch = scratch;
  if (threadIdx.x == 6 * kWarpSize) {
    const bool own_slices = samples_columns(task);
    worker.slices = own_slices ? scratch.trees[tree].slices : scratch.slices;
    worker.slice_count = own_slices ? *scratch.trees[tree].slice_count : scratch.slice_count;
    worker.tree = tree;
    worker.first_worker = first;
    worker.team_size = size;
    worker.arrivals = 0;
  }
  __syncthreads();
}

// A worker's part in growing its tree, in the launch that `launch` numbers. True in the leader.
template <std::uint32_t kPlanes>
__device__ __forceinline__ bool grow_tree(std::uint32_t launch) {
  Worker& worker = this_worker();
  const bool leads = worker.rank() == 0;
  if (leads) Leader().plant();
  for (std::uint32_t step = 0;; ++step) {
    worker.share_step(std::uint64_t{launch} << 32 | step);
    if (!worker.step.has_builds()) break;
    if (worker.step.tiles != 0) {
      partition_rows(worker);
      worker.arrive(true);
    }
    run_tasks<kPlanes>(worker);
    worker.arrive(leads);
    if (leads) Leader().advance();
  }
  if (leads && threadIdx.x == 0)
    worker.task.scratch.state->step = {.nodes = Leader::state().nodes,
                                       .diverged_trees = worker.state.step.diverged_trees};
  return leads;
}

}  // namespace shardboost::cuda::resident
