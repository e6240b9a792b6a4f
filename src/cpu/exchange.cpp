#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {

void CpuBackend::reduce_over_ranks(void* words, std::size_t count, Reduction reduction) {
  if (ranks_->size() == 1) return;
  profile().count_collective(count * kWordBytes);
  ranks_->allreduce({static_cast<std::int64_t*>(words), count}, reduction);
}

void CpuBackend::scatter_over_ranks(std::int64_t* words, std::size_t count) {
  profile().count_collective(count * kWordBytes);
  ranks_->reduce_scatter({words, count});
}

void CpuBackend::move_histograms(const Wave& wave, const Load& load, const Packing& packing,
                                 Direction direction) {
  parallel_for(std::size_t{load.builds} * wave.table.searches(), threads_,
               [&](std::size_t item, int) { move_cells(wave, packing, item, direction, 0, 1); });
}

void CpuBackend::move_splits(const Wave& wave, const Load& load, const Packing& packing,
                             Direction direction) {
  for (std::uint32_t node = 0; node < load.new_nodes; ++node) move_bids(wave, packing, node, direction);
}

}  // namespace shardboost::cpu
