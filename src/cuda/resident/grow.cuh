#pragma once

#include "core/tree/gradients.hpp"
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
    const bool own_blocks = samples_columns(task);
    worker.blocks = own_blocks ? scratch.trees[tree].blocks : scratch.blocks;
    worker.block_count = own_blocks ? *scratch.trees[tree].block_count : scratch.block_count;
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

// Sends a row down its finished tree, as the stages after growth expect.
SHARDBOOST_HD void place_row(const Wave& wave, const TreeTask& task, bool diverged, RowIndex row) {
  const TreeScratch& tree = task.scratch;
  std::uint32_t position = diverged ? kNowhere : starting_position(wave.table, task, row);
  // A row of a narrow table is a sector or two, whichever features the walk asks for.
  const bool by_row = wave.table.groups() <= 2;
  for (Route route = route_at(tree, position); route.left != 0; route = route_at(tree, position)) {
    const SplitCondition& condition = route.condition;
    const std::uint32_t bin = condition.kind == SplitKind::levels
                                  ? bin_for_level(wave, tree, node_at(position), condition, row)
                              : by_row ? wave.table.bin(row, condition.feature)
                                       : wave.table.column_bin(row, condition.feature);
    position = position_after(follow_route(route, position, bin), position);
  }
  tree.positions[row] = position;
}

}  // namespace shardboost::cuda::resident
