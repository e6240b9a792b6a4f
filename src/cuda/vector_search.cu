#include "core/tree/vector_search.hpp"
#include "cuda/block_team.cuh"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

using VectorTeam = TeamOf<VectorScratch::kShares>;

// A thread per column of each build.
__global__ void __launch_bounds__(kThreads) accumulate_columns(const Wave wave, std::uint32_t builds) {
  follow_earlier_kernels();
  const HistogramColumns columns(wave);
  const std::size_t count = columns.count();
  grid_stride(builds * count, [&](std::size_t i) { accumulate_column(wave, i / count, columns[i % count]); });
}

// A thread per candidate, which goes through the components, and `blocks` blocks per node.
__global__ void __launch_bounds__(kThreads) score_candidates(const Wave wave, std::uint32_t blocks) {
  follow_earlier_kernels();
  const std::uint32_t candidate = blockIdx.x % blocks * kThreads + threadIdx.x;
  if (candidate < vector_candidates(HistogramColumns(wave).places()))
    VectorSearch(wave, blockIdx.x / blocks).score(candidate);
}

// A block per node.
__global__ void __launch_bounds__(VectorTeam::kSize) propose_vectors(const Wave wave) {
  __shared__ VectorScratch scratch;
  follow_earlier_kernels();
  VectorSearch(wave, blockIdx.x).propose(VectorTeam(), scratch);
}

}  // namespace

void CudaBackend::search_vectors(const Wave& wave, const Load& load) {
  const HistogramColumns columns(wave);
  const auto blocks_for = [](std::size_t threads) {
    return static_cast<std::uint32_t>(divide_up<std::size_t>(threads, kThreads));
  };
  const std::uint32_t nodes = VectorSearch::nodes(wave, load);
  const std::uint32_t blocks = blocks_for(vector_candidates(columns.places()));
  launch_early<accumulate_columns>(stream_, {blocks_for(std::size_t{load.builds} * columns.count())}, wave,
                                   load.builds);
  launch_early<score_candidates>(stream_, {nodes * blocks}, wave, blocks);
  launch_early<propose_vectors>(stream_, {nodes, VectorTeam::kSize}, wave);
}

}  // namespace shardboost::cuda
