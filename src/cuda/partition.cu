#include "core/tree/routing.hpp"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kRouteThreads = 512;
constexpr std::uint32_t kRowsPerThread = 4;
constexpr std::uint32_t kRowsPerBlock = kRouteThreads * kRowsPerThread;
// With more new nodes than this, few of a block's rows share one, and each reserves its own place.
constexpr std::uint32_t kMostCountedNodes = 2048;

__device__ RowIndex reserve(const TreeScratch& tree, NodeIndex node, RowIndex count) {
  Segment& segment = tree.segments[node];
  return place_in_list(node, segment.anchor, atomicAdd(&segment.size, count), count);
}

// Each loop's loads are independent, so that a thread has all of its rows in flight at once. kApart: some
// blocks lie apart from the groups.
template <bool kApart>
__global__ void __launch_bounds__(kRouteThreads, 2) route(const Wave wave) {
  __shared__ RowIndex places[kMostCountedNodes];  // a count per new node, and then its first place
  follow_earlier_kernels();
  const TreeScratch tree = wave.tasks[blockIdx.y].scratch;
  const std::uint32_t new_nodes = tree.state->step.new_nodes;
  const NodeIndex first_new = tree.state->first_new();
  if (new_nodes == 0) return;
  const std::uint32_t counted_nodes = new_nodes <= kMostCountedNodes ? new_nodes : 0;
  const auto row_of = [](std::uint32_t i) {
    return blockIdx.x * kRowsPerBlock + i * kRouteThreads + threadIdx.x;
  };

  std::uint32_t positions[kRowsPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) {
    positions[i] = row_of(i) < wave.table.rows ? tree.positions[row_of(i)] : kNowhere;
  }
  for (std::uint32_t i = threadIdx.x; i < counted_nodes; i += kRouteThreads) places[i] = 0;
  __syncthreads();

  Route routes[kRowsPerThread];
  std::uint32_t bins[kRowsPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) routes[i] = route_at(tree, positions[i]);
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) {
    const bool is_dense = routes[i].left != 0 && (!kApart || wave.table.dense.routes(routes[i].condition));
    bins[i] = is_dense ? wave.table.dense.routing_bin(row_of(i), routes[i].condition, nullptr) : 0;
  }
#pragma unroll
  for (std::uint32_t i = 0; kApart && i < kRowsPerThread; ++i) {
    bins[i] = wave.table.routing_bin_apart(row_of(i), routes[i].condition,
                                           wave.level_set(tree, node_at(positions[i])), bins[i]);
  }

  NodeIndex listed_in[kRowsPerThread];
  RowIndex offsets[kRowsPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) {
    listed_in[i] = 0;
    if (routes[i].left == 0) continue;
    const Move move = follow_route(routes[i], positions[i], bins[i]);
    tree.positions[row_of(i)] = position_after(move, positions[i]);
    if (move.listed) listed_in[i] = move.node;
    if (!move.counted) continue;
    offsets[i] =
        counted_nodes != 0 ? atomicAdd(places + (move.node - first_new), 1) : reserve(tree, move.node, 1);
  }
  QuantizedPair pairs[kRowsPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) {
    if (listed_in[i] != 0) pairs[i] = tree.pairs[row_of(i)];
  }
  __syncthreads();
  for (std::uint32_t i = threadIdx.x; i < counted_nodes; i += kRouteThreads) {
    if (places[i] != 0) places[i] = reserve(tree, first_new + i, places[i]);
  }
  __syncthreads();
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) {
    if (listed_in[i] == 0) continue;
    const RowIndex place = offsets[i] + (counted_nodes != 0 ? places[listed_in[i] - first_new] : 0);
    tree.listed_rows[place] = row_of(i);
    tree.listed_pairs[place] = pairs[i];
  }
}

}  // namespace

void CudaBackend::route_rows(const Wave& wave) {
  const Shape shape{{divide_up(wave.table.rows, kRowsPerBlock), wave.trees}, kRouteThreads};
  if (wave.table.has_blocks_apart()) return launch_early<route<true>>(stream_, shape, wave);
  launch_early<route<false>>(stream_, shape, wave);
}

}  // namespace shardboost::cuda
