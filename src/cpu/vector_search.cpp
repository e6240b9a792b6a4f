#include "core/tree/vector_search.hpp"

#include "core/tree/team.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {

void CpuBackend::search_vectors(const Wave& wave, const Load& load) {
  constexpr std::size_t kChunk = 256;
  const HistogramColumns columns(wave);
  const std::size_t count = columns.count();
  parallel_ranges(load.builds * count, kChunk, threads_, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t i = begin; i < end; ++i) accumulate_column(wave, i / count, columns[i % count]);
  });

  const std::uint32_t nodes = VectorSearch::nodes(wave, load);
  const std::size_t candidates = vector_candidates(columns.places());
  const std::size_t chunks = divide_up(candidates, kChunk);
  parallel_for(nodes * chunks, threads_, [&](std::size_t item, int) {
    const VectorSearch search(wave, item / chunks);
    const std::size_t first = item % chunks * kChunk;
    for (std::size_t i = first; i < std::min(first + kChunk, candidates); ++i) search.score(i);
  });

  parallel_for(nodes, threads_, [&](std::size_t node, int) {
    VectorScratch scratch;
    VectorSearch(wave, node).propose(SerialTeam(), scratch);
  });
}

}  // namespace shardboost::cpu
