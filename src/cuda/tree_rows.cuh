#pragma once

#include "cuda/launch.cuh"

namespace shardboost::cuda {

// Calls work(task, row) for the first `rows` rows of the tree that blockIdx.y names. The common objectives
// get a loop of their own, so that the others cost them neither branches nor registers.
template <class Work>
__device__ __forceinline__ void for_rows_of_tree(const Wave& wave, RowIndex rows, Work work) {
  const TreeTask& any = wave.tasks[blockIdx.y];
  const Objective objective = any.loss.objective;
  const bool common = objective == Objective::l2 || objective == Objective::l1 ||
                      objective == Objective::binary || objective == Objective::multiclass;
  if (!common || any.stored != nullptr || any.class_weights != nullptr || any.samples_by_class)
    return grid_stride(rows, [&](RowIndex row) { work(any, row); });

  TreeTask task = any;
  task.stored = nullptr;
  task.class_weights = nullptr;
  task.samples_by_class = false;
  task.goss = {};
  const auto with_objective = [&](Objective known) {
    task.loss.objective = known;
    grid_stride(rows, [&](RowIndex row) { work(task, row); });
  };
  if (objective == Objective::l2) return with_objective(Objective::l2);
  if (objective == Objective::l1) return with_objective(Objective::l1);
  if (objective == Objective::binary) return with_objective(Objective::binary);
  with_objective(Objective::multiclass);
}

}  // namespace shardboost::cuda
