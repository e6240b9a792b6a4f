#include "core/tree/leaves.hpp"
#include "cuda/tree_rows.cuh"

namespace shardboost::cuda {
namespace {

// A block sums a tree with up to this many nodes in shared memory first.
constexpr std::uint32_t kMostSharedNodes = 2048;
constexpr std::uint32_t kSumThreads = 1024;
constexpr RowIndex kSumRowsPerThread = 4;

// Shared memory has no 64-bit add, only a loop of compare-and-swap, so the halves are added in turn.
struct SharedSum {
  std::uint32_t low;
  std::uint32_t high;

  __device__ void add(std::int64_t amount) {
    const auto low_part = static_cast<std::uint32_t>(amount);
    const std::uint32_t carry = low_part != 0 && atomicAdd(&low, low_part) + low_part < low_part ? 1 : 0;
    const std::uint32_t high_part = static_cast<std::uint32_t>(amount >> 32) + carry;
    if (high_part != 0) atomicAdd(&high, high_part);
  }

  [[nodiscard]] __device__ std::int64_t value() const {
    return static_cast<std::int64_t>(std::uint64_t{high} << 32 | low);
  }
};

__device__ void add_to_leaf(LeafSums& sums, const LeafSums& terms) {
  if (terms.gradient != 0) atomic_add(sums.gradient, terms.gradient);
  if (terms.hessian != 0) atomic_add(sums.hessian, terms.hessian);
}

// The host's count of them may be an estimate, which only sizes the grid.
template <class Work>
__device__ void for_each_node(const Wave& wave, Work work) {
  follow_earlier_kernels();
  grid_stride(wave.loads_before[wave.trees].nodes, work);
}

__global__ void close_nodes(const Wave wave) {
  for_each_node(wave, [&](std::uint32_t node) { close_node(wave, node); });
}

__global__ void __launch_bounds__(kSumThreads) sum_rows(const Wave wave) {
  __shared__ SharedSum gradients[kMostSharedNodes];
  __shared__ SharedSum hessians[kMostSharedNodes];
  follow_earlier_kernels();
  const TreeState state = *wave.tasks[blockIdx.y].scratch.state;
  const Leaves leaves(wave, blockIdx.y);
  const std::uint32_t shared_nodes = leaves.nodes <= kMostSharedNodes ? leaves.nodes : 0;
  for (NodeIndex node = threadIdx.x; node < shared_nodes; node += kSumThreads)
    gradients[node] = hessians[node] = {};
  __syncthreads();
  for_rows_of_tree(wave, wave.table.training_rows, [&](const TreeTask& task, RowIndex row) {
    const std::uint32_t position = task.scratch.positions[row];
    // Before the test, so that the loads overlap.
    const LeafSums terms = leaf_terms(state, derivatives_at(wave.table, task, row));
    if (!in_bag(position)) return;
    if (shared_nodes == 0) return add_to_leaf(wave.leaf_sums[leaves.of(position)], terms);
    gradients[position].add(terms.gradient);
    hessians[position].add(terms.hessian);
  });
  __syncthreads();
  for (NodeIndex node = threadIdx.x; node < shared_nodes; node += kSumThreads) {
    add_to_leaf(wave.leaf_sums[leaves.of(node)], {gradients[node].value(), hessians[node].value()});
  }
}

__global__ void vote(const Wave wave, int pass) {
  follow_earlier_kernels();
  const TreeTask task = wave.tasks[blockIdx.y];
  if (!has_median_leaves(task.loss.objective)) return;
  const Leaves leaves(wave, blockIdx.y);
  grid_stride(wave.table.training_rows, [&](RowIndex row) {
    vote_for_median(
        wave, task, leaves, row, pass,
        [](std::int64_t& word, std::int64_t amount) { atomic_add(word, amount); },
        [](std::int64_t& word, std::int64_t bid) {
          if (bid > word) atomicMax(reinterpret_cast<long long*>(&word), bid);
        });
  });
}

__global__ void narrow(const Wave wave, int pass) {
  for_each_node(wave, [&](std::uint32_t node) { narrow_median(wave, node, pass); });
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
  const std::uint32_t blocks = lesser(divide_up(wave.table.training_rows, kSumThreads * kSumRowsPerThread),
                                      divide_up(2 * processors_, wave.trees));
  launch_early<sum_rows>(stream_, {{blocks, wave.trees}, kSumThreads}, wave);
}

void CudaBackend::vote_for_medians(const Wave& wave, int pass) {
  launch_early<vote>(stream_, {grid_for(wave.table.training_rows, wave.trees)}, wave, pass);
}

void CudaBackend::narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) {
  // A thread's reads are not coalesced, so small blocks spread them over more processors.
  launch_early<narrow>(stream_, {divide_up(nodes, kWarpSize), kWarpSize}, wave, pass);
}

void CudaBackend::add_outputs(const Wave& wave, std::uint32_t nodes) {
  launch_early<set_outputs>(stream_, {grid_for(nodes)}, wave);
  launch_early<update_margins>(stream_, {grid_for(wave.table.rows, wave.trees)}, wave);
}

}  // namespace shardboost::cuda
