#include <atomic>

#include "cuda/cluster_team.cuh"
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

// A cluster per tree does the same for a step of many nodes.
__global__ void __launch_bounds__(BlockTeam::kSize) plan_large_step(const Wave wave, const LoadPost post) {
#if __CUDA_ARCH__ >= 900
  __shared__ cub::Uninitialized<TreeTask> task;
  follow_earlier_kernels();
  const BlockTeam block;
  block.once([&] { task.Alias() = wave.tasks[blockIdx.y]; });
  const ClusterTeam team;
  Frontier(team, wave, task.Alias()).advance();
  if (blockIdx.x == 0) post_load_if_last(block, wave, post);
#endif
}

}  // namespace

std::uint32_t CudaBackend::count_clusters() const {
  if (!stream_.launches_early()) return 0;  // both came with sm_90
  cudaLaunchAttribute size = cluster_attribute(kClusterBlocks);
  const cudaLaunchConfig_t config{kClusterBlocks, BlockTeam::kSize, 0, stream_.handle(), &size, 1};
  int clusters = 0;
  check(cudaOccupancyMaxActiveClusters(&clusters, plan_large_step, &config), "describing the GPU");
  return clusters;
}

void CudaBackend::plant_roots(const Wave& wave) {
  launch_early<plan_step<true>>(stream_, {wave.trees, BlockTeam::kSize}, wave, next_post());
}

void CudaBackend::advance_frontiers(const Wave& wave, const Load& last) {
  // A cluster's barriers are slower, and many trees fill the device with a block each.
  constexpr std::uint32_t kNodesWorthACluster = 2048;
  const bool is_large = last.new_nodes >= greater(kNodesWorthACluster, wave.trees * BlockTeam::kSize);
  if (is_large && wave.trees <= 2 * clusters_) {
    const Shape shape{{kClusterBlocks, wave.trees}, BlockTeam::kSize, 0, kClusterBlocks};
    return launch_early<plan_large_step>(stream_, shape, wave, next_post());
  }
  launch_early<plan_step<false>>(stream_, {wave.trees, BlockTeam::kSize}, wave, next_post());
}

// The device routes rows meanwhile, so it is not left idle while the host launches the next kernels.
Load CudaBackend::planned_load() {
  stream_.wait_until([&] { return std::atomic_ref(posted_->step).load(std::memory_order_acquire) == step_; });
  return posted_->load;
}

}  // namespace shardboost::cuda
