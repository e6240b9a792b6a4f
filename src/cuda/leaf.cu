#include <algorithm>

#include "core/memory/workspace.hpp"
#include "core/tree/leaves.hpp"
#include "core/tree/routing.hpp"
#include "cuda/tree_rows.cuh"

namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kSumThreads = 1024;
constexpr std::uint32_t kSumBlocksPerProcessor = 2;
constexpr RowIndex kSumRowsPerThread = 4;

__device__ void add_to_leaf(LeafSums& sums, const LeafSums& terms) {
  if (terms.gradient != 0) atomic_add(sums.gradient, terms.gradient);
  if (terms.hessian != 0) atomic_add(sums.hessian, terms.hessian);
}

__global__ void close_nodes(const Wave wave) {
  for_each_node(wave, [&](std::uint32_t node) { close_node(wave, node); });
}

// Sends a row down its finished tree.
__device__ __forceinline__ std::uint32_t place_row(const Wave& wave, const TreeTask& task, bool diverged,
                                                   RowIndex row) {
  const TreeScratch& tree = task.scratch;
  std::uint32_t position = diverged ? kNowhere : starting_position(wave.table, task, row);
  // A row of a narrow table is a sector or two, whichever features the walk asks for.
  const bool by_row = wave.table.dense.groups() <= 2;
  for (Route route = route_at(tree.routes, position); route.left != 0;
       route = route_at(tree.routes, position)) {
    const SplitCondition& condition = route.condition;
    const std::uint32_t bin =
        condition.kind == SplitKind::levels
            ? wave.table.levels.routing_bin(row, condition, wave.level_set(tree, node_at(position)))
        : by_row ? wave.table.dense.bin(row, condition.feature)
                 : wave.table.dense.column_bin(row, condition.feature);
    position = position_after(follow_route(route, position, bin), position);
  }
  return tree.positions[row] = position;
}

// A block sums a tree's first `room` nodes, which are its largest, in shared memory. The resident kernel
// leaves the rows without positions, and kPlaces gives them theirs.
template <bool kPlaces>
__global__ void __launch_bounds__(kSumThreads) sum_rows(const Wave wave, std::uint32_t room) {
  extern __shared__ std::int64_t gradients[];
  std::int64_t* const hessians = gradients + room;
  follow_earlier_kernels();
  const TreeState state = *wave.tasks[blockIdx.y].scratch.state;
  const Leaves leaves(wave, blockIdx.y);
  const std::uint32_t shared_nodes = lesser(leaves.nodes, room);
  for (NodeIndex node = threadIdx.x; node < shared_nodes; node += kSumThreads)
    gradients[node] = hessians[node] = 0;
  __syncthreads();
  const RowIndex rows = kPlaces ? wave.table.rows : wave.table.training_rows;
  for_rows_of_tree(wave, rows, [&](const TreeTask& task, RowIndex row) {
    const std::uint32_t position =
        kPlaces ? place_row(wave, task, state.step.diverged_trees != 0, row) : task.scratch.positions[row];
    if (kPlaces && !in_bag(position)) return;
    // Before the test, so that the loads overlap.
    const LeafSums terms = leaf_terms(state, derivatives_at(wave.table, task, row));
    if (!in_bag(position)) return;
    if (position >= room) return add_to_leaf(wave.leaf_sums[leaves.of(position)], terms);
    shared_add(gradients[position], terms.gradient);
    shared_add(hessians[position], terms.hessian);
  });
  __syncthreads();
  for (NodeIndex node = threadIdx.x; node < shared_nodes; node += kSumThreads) {
    add_to_leaf(wave.leaf_sums[leaves.of(node)], {gradients[node], hessians[node]});
  }
}

__global__ void set_outputs(const Wave wave) {
  for_each_node(wave, [&](std::uint32_t node) { set_output(wave, node); });
}

__global__ void update_margins(const Wave wave) {
  follow_earlier_kernels();
  const TreeTask task = wave.tasks[blockIdx.y];
  const Leaves leaves(wave, blockIdx.y);
  grid_stride(wave.table.rows, [&](RowIndex row) { add_output(task, leaves, row); });
}

}  // namespace

void CudaBackend::sum_leaves(const Wave& wave, std::uint32_t nodes) {
  launch_early<close_nodes>(stream_, {grid_for(nodes)}, wave);
  // An estimate of the nodes may be too low, and room for this many takes little from the cache.
  constexpr std::size_t kLeastRoom = 2048;
  const std::size_t bytes = std::min(
      shared_bytes_per_block_, shared_bytes_per_processor_ / kSumBlocksPerProcessor - kDriverSharedBytes);
  const auto room = static_cast<std::uint32_t>(std::min<std::size_t>(
      {std::max<std::size_t>(nodes, kLeastRoom), wave.capacity->nodes, bytes / sizeof(LeafSums)}));
  const auto shape_of = [&](std::uint32_t blocks) {
    return Shape{{blocks, wave.trees}, kSumThreads, room * sizeof(LeafSums)};
  };
  if (wave.backend_scratch != nullptr) {
    const std::uint32_t blocks =
        clamped(processors_ / wave.trees, 1U, divide_up(wave.table.rows, kSumThreads));
    return launch_early<sum_rows<true>>(stream_, shape_of(blocks), wave, room);
  }
  const std::uint32_t blocks = lesser(divide_up(wave.table.training_rows, kSumThreads * kSumRowsPerThread),
                                      divide_up(kSumBlocksPerProcessor * processors_, wave.trees));
  launch_early<sum_rows<false>>(stream_, shape_of(blocks), wave, room);
}

void CudaBackend::add_outputs(const Wave& wave, std::uint32_t nodes) {
  launch_early<set_outputs>(stream_, {grid_for(nodes)}, wave);
  launch_early<update_margins>(stream_, {grid_for(wave.table.rows, wave.trees)}, wave);
}

}  // namespace shardboost::cuda
