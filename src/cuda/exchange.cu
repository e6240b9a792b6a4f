#include "cuda/block_team.cuh"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

using TileTeam = TeamOf<128>;

// A block per tile. Its threads' cells share words, which are put together in shared memory.
template <TilePass kPass>
__global__ void __launch_bounds__(TileTeam::kSize)
    pass_over_tile(const Wave wave, const Packing packing, std::uint32_t first) {
  __shared__ std::uint64_t staged[kPass == TilePass::pack ? kMostTileWords : kTileCells / 2];
  follow_earlier_kernels();
  PackedTile(wave, packing, first + blockIdx.x).run(TileTeam(), kPass, staged);
}

__global__ void measure_tiles(const Wave wave, const Packing packing) {
  follow_earlier_kernels();
  grid_stride(packing.start_count(), [&](std::uint32_t tile) {
    packing.starts[tile] = PackedTile(wave, packing, tile).occupied_words();
  });
}

// One block places the builds or tiles, and posts the collective's size to the host.
__global__ void __launch_bounds__(BlockTeam::kSize)
    place_tiles(const Wave wave, const Packing packing, const LoadPost post) {
  follow_earlier_kernels();
  const std::size_t words = lay_out_packing(BlockTeam(), wave, packing);
  if (threadIdx.x != 0) return;
  post.posted->packed_words = words;
  __threadfence_system();
  *static_cast<volatile std::uint32_t*>(&post.posted->step) = post.step;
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

void CudaBackend::plan_packing(const Wave& wave, const Packing& packing) {
  if (packing.skips_empty)
    launch_early<measure_tiles>(stream_, {grid_for(packing.start_count())}, wave, packing);
  launch_early<place_tiles>(stream_, {1, BlockTeam::kSize}, wave, packing, next_post());
}

std::size_t CudaBackend::planned_words() {
  planned_load();  // which waits for the last post
  return posted_->packed_words;
}

void CudaBackend::pass_over_tiles(const Wave& wave, const Packing& packing, TilePass pass) {
  const TileRange tiles(packing, pass);
  const Shape shape{tiles.count, TileTeam::kSize};
  if (pass == TilePass::flag)
    return launch_early<pass_over_tile<TilePass::flag>>(stream_, shape, wave, packing, tiles.first);
  if (pass == TilePass::pack)
    return launch_early<pass_over_tile<TilePass::pack>>(stream_, shape, wave, packing, tiles.first);
  launch_early<pass_over_tile<TilePass::unpack>>(stream_, shape, wave, packing, tiles.first);
}

void CudaBackend::move_splits(const Wave& wave, const Load& load, const Packing& packing,
                              Direction direction) {
  launch<copy_bids>(stream_, {grid_for(load.new_nodes)}, wave, packing, load.new_nodes, direction);
}

}  // namespace shardboost::cuda
