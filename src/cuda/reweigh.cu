#include "core/boosting/binned_trees.hpp"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

// A thread per row, which adds the trees in order, as the host does.
__global__ void walk_binned_trees(const BinnedTable table, const BinnedTrees trees, double* sums) {
  grid_stride(table.rows, [&](RowIndex row) {
    double sum = sums[row];
    for (std::uint32_t tree = 0; tree < trees.count; ++tree) sum += trees.output(table, tree, row);
    sums[row] = sum;
  });
}

__global__ void blend_values(double* to, double own_share, const double* other, double other_share,
                             std::size_t count) {
  grid_stride(count, [&](std::size_t i) { to[i] = own_share * to[i] + other_share * other[i]; });
}

}  // namespace

void CudaBackend::add_binned_trees(const BinnedTable& table, const BinnedTrees& trees, double* sums) {
  launch<walk_binned_trees>(stream_, {grid_for(table.rows)}, table, trees, sums);
}

void CudaBackend::blend(double* to, double own_share, const double* other, double other_share,
                        std::size_t count) {
  launch<blend_values>(stream_, {grid_for(count)}, to, own_share, other, other_share, count);
}

}  // namespace shardboost::cuda
