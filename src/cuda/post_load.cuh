#pragma once

#include "core/tree/frontier.hpp"
#include "cuda/launch.cuh"

namespace shardboost::cuda {

// One block for each tree calls it, once its thread 0 has written the tree's step. The last adds up the loads
// and posts the total to the host.
template <class Team>
__device__ __forceinline__ void post_load_if_last(const Team& team, const Wave& wave, const LoadPost& post) {
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(post.planned_trees, wave.trees - 1) == wave.trees - 1;  // which also resets it
    __threadfence();
  }
  if (__syncthreads_or(last) == 0) return;
  const Load load = total_load(team, wave);
  if (threadIdx.x != 0) return;
  post.posted->load = load;
  __threadfence_system();
  *static_cast<volatile std::uint32_t*>(&post.posted->step) = post.step;
}

}  // namespace shardboost::cuda
