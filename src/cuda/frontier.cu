#include <atomic>

#include "cuda/block_team.cuh"
#include "cuda/post_load.cuh"

namespace shardboost::cuda {
namespace {

// A block per tree lays out its next step.
template <bool kFirstStep>
__global__ void __launch_bounds__(BlockTeam::kSize) plan_step(const Wave wave, const LoadPost post) {
  // The frontier reads these at every turn, and writes the state, so they are kept close.
  __shared__ cub::Uninitialized<TreeTask> task;
  __shared__ cub::Uninitialized<TreeState> state;
  follow_earlier_kernels();
  const BlockTeam team;
  team.once([&] {
    task.Alias() = wave.tasks[blockIdx.x];
    state.Alias() = *task.Alias().scratch.state;
    task.Alias().scratch.state = &state.Alias();
  });
  const Frontier frontier(team, wave, task.Alias());
  if constexpr (kFirstStep) {
    frontier.plant(wave.root_of(blockIdx.x));
  } else {
    frontier.advance();
  }

  if (threadIdx.x == 0) *wave.tasks[blockIdx.x].scratch.state = state.Alias();
  post_load_if_last(team, wave, post);
}

}  // namespace

void CudaBackend::plant_roots(const Wave& wave) {
  launch_early<plan_step<true>>(stream_, {wave.trees, BlockTeam::kSize}, wave, next_post());
}

void CudaBackend::advance_frontiers(const Wave& wave) {
  launch_early<plan_step<false>>(stream_, {wave.trees, BlockTeam::kSize}, wave, next_post());
}

// The device routes rows meanwhile, so it is not left idle while the host launches the next kernels.
Load CudaBackend::planned_load() {
  stream_.wait_until([&] { return std::atomic_ref(posted_->step).load(std::memory_order_acquire) == step_; });
  return posted_->load;
}

}  // namespace shardboost::cuda
