#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

__global__ void copy_cells(const Wave wave, const Packing packing, Direction direction) {
  move_cells(wave, packing, blockIdx.x, direction, threadIdx.x, blockDim.x);
}

__global__ void copy_bids(const Wave wave, const Packing packing, std::uint32_t new_nodes,
                          Direction direction) {
  grid_stride(new_nodes, [&](std::uint32_t node) { move_bids(wave, packing, node, direction); });
}

}  // namespace

void CudaBackend::reduce_over_ranks(void* words, std::size_t count, Reduction reduction) {
  if (stream_.is_alone() || count == 0) return;
  profile().count_collective(count * kWordBytes);
  stream_.allreduce(static_cast<std::int64_t*>(words), count, reduction);
}

void CudaBackend::scatter_over_ranks(std::int64_t* words, std::size_t count) {
  profile().count_collective(count * kWordBytes);
  stream_.reduce_scatter(words, count);
}

void CudaBackend::move_histograms(const Wave& wave, const Load& load, const Packing& packing,
                                  Direction direction) {
  constexpr std::uint32_t kCopyThreads = 512;
  launch<copy_cells>(stream_, {load.builds * wave.table.searches(), kCopyThreads}, wave, packing, direction);
}

void CudaBackend::move_splits(const Wave& wave, const Load& load, const Packing& packing,
                              Direction direction) {
  launch<copy_bids>(stream_, {grid_for(load.new_nodes)}, wave, packing, load.new_nodes, direction);
}

}  // namespace shardboost::cuda
