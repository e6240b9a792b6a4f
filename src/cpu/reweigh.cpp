#include "core/boosting/binned_trees.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {

void CpuBackend::add_binned_trees(const BinnedTable& table, const BinnedTrees& trees, double* sums) {
  constexpr std::size_t kRowsInCacheForTrees = 1024;
  parallel_ranges(table.rows, kRowsInCacheForTrees, threads_, [=](std::size_t begin, std::size_t end, int) {
    for (std::uint32_t tree = 0; tree < trees.count; ++tree) {
      for (RowIndex row = begin; row < end; ++row) sums[row] += trees.output(table, tree, row);
    }
  });
}

void CpuBackend::blend(double* to, double own_share, const double* other, double other_share,
                       std::size_t count) {
  for_ranges(count, [=](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) to[i] = own_share * to[i] + other_share * other[i];
  });
}

}  // namespace shardboost::cpu
