#include <array>

#include "core/tree/team.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::size_t kTilesAtOnce = 16;

}  // namespace

void CpuBackend::reduce_over_ranks(void* words, std::size_t count, Reduction reduction) {
  if (ranks_->size() == 1) return;
  profile().count_collective(count * kWordBytes);
  ranks_->allreduce({static_cast<std::int64_t*>(words), count}, reduction);
}

void CpuBackend::scatter_over_ranks(std::int64_t* words, std::size_t count) {
  profile().count_collective(count * kWordBytes);
  ranks_->reduce_scatter({words, count});
}

void CpuBackend::plan_packing(const Wave& wave, const Packing& packing) {
  parallel_ranges(packing.skips_empty ? packing.start_count() : 0, kTilesAtOnce * kTilesAtOnce, threads_,
                  [&](std::size_t begin, std::size_t end, int) {
                    for (std::size_t tile = begin; tile < end; ++tile)
                      packing.starts[tile] = PackedTile(wave, packing, tile).occupied_words();
                  });
  planned_words_ = lay_out_packing(SerialTeam(), wave, packing);
}

void CpuBackend::pass_over_tiles(const Wave& wave, const Packing& packing, TilePass pass) {
  const TileRange tiles(packing, pass);
  parallel_ranges(tiles.count, kTilesAtOnce, threads_, [&](std::size_t begin, std::size_t end, int) {
    std::array<std::uint64_t, kMostTileWords> staged;
    for (std::size_t tile = begin; tile < end; ++tile)
      PackedTile(wave, packing, tiles.first + tile).run(SerialTeam(), pass, staged.data());
  });
}

void CpuBackend::move_splits(const Wave& wave, const Load& load, const Packing& packing,
                             Direction direction) {
  for (std::uint32_t node = 0; node < load.new_nodes; ++node) move_bids(wave, packing, node, direction);
}

}  // namespace shardboost::cpu
