#include <atomic>

#include "core/tree/frontier.hpp"
#include "cuda/block_team.cuh"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

// A block per tree. The last to finish adds up the loads and posts the total to the host.
template <bool kFirstStep>
__global__ void __launch_bounds__(BlockTeam::kSize)
    plan_step(const Wave wave, std::uint32_t* planned_trees, Mailbox* mailbox, std::uint32_t step) {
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
    frontier.plant(wave.root_sums[blockIdx.x]);
  } else {
    frontier.advance();
  }

  bool last = false;
  if (threadIdx.x == 0) {
    *wave.tasks[blockIdx.x].scratch.state = state.Alias();
    __threadfence();
    last = atomicInc(planned_trees, wave.trees - 1) == wave.trees - 1;  // which also resets it
    __threadfence();
  }
  if (__syncthreads_or(last) == 0) return;
  const Load load = total_load(team, wave);
  if (threadIdx.x != 0) return;
  mailbox->load = load;
  __threadfence_system();
  *static_cast<volatile std::uint32_t*>(&mailbox->step) = step;
}

}  // namespace

void CudaBackend::plant_roots(const Wave& wave) {
  launch_early<plan_step<true>>(stream_, {wave.trees, BlockTeam::kSize}, wave, planned_trees_.get(),
                                mailbox_.get(), ++step_);
}

void CudaBackend::advance_frontiers(const Wave& wave) {
  launch_early<plan_step<false>>(stream_, {wave.trees, BlockTeam::kSize}, wave, planned_trees_.get(),
                                 mailbox_.get(), ++step_);
}

// The device routes rows meanwhile, so it is not left idle while the host launches the next kernels.
Load CudaBackend::planned_load() {
  stream_.wait_until(
      [&] { return std::atomic_ref(mailbox_->step).load(std::memory_order_acquire) == step_; });
  return mailbox_->load;
}

}  // namespace shardboost::cuda
