#include <cub/util_type.cuh>

#include "core/tree/routing.hpp"
#include "cuda/launch.cuh"

// Each loop's loads are independent, so that a thread has all of its rows in flight at once. The tree's
// pointers are read where they are needed, which leaves the registers to the rows.
namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kRouteThreads = 512;
constexpr std::uint32_t kRowsPerThread = 6;
constexpr std::uint32_t kRowsPerBlock = kRouteThreads * kRowsPerThread;
// With more new nodes than this, few of a block's rows share one, and each reserves its own place.
constexpr std::uint32_t kMostCountedNodes = 2000;

// Calls work(i, how far the thread's i-th row is from its first).
template <class Work>
__device__ __forceinline__ void for_each_row(Work work) {
#pragma unroll
  for (std::uint32_t i = 0; i < kRowsPerThread; ++i) work(i, i * kRouteThreads);
}

__device__ __forceinline__ RowIndex block_row() { return blockIdx.x * kRowsPerBlock; }
__device__ __forceinline__ RowIndex first_row() { return block_row() + threadIdx.x; }

// A thread's rows, as their new nodes list them.
struct ListedRows {
  NodeIndex nodes[kRowsPerThread];  // 0 for a row that is not listed
  QuantizedPair pairs[kRowsPerThread];
};

// kApart: some blocks lie apart from the groups.
template <bool kApart>
__device__ __forceinline__ ListedRows move_rows(const Wave& wave, const TreeScratch& tree) {
  std::uint32_t* const own_positions = in_device_memory(tree.positions) + first_row();
  std::uint32_t positions[kRowsPerThread];
  for_each_row([&](std::uint32_t i, RowIndex ahead) {
    positions[i] = first_row() + ahead < wave.table.rows ? own_positions[ahead] : kNowhere;
  });

  const Route* const all_routes = in_device_memory(tree.routes);
  Route routes[kRowsPerThread];
  for_each_row([&](std::uint32_t i, RowIndex) { routes[i] = route_at(all_routes, positions[i]); });

  const DenseTable& dense = wave.table.dense;
  std::uint32_t bins[kRowsPerThread];
  for_each_row([&](std::uint32_t i, RowIndex ahead) {
    const bool is_dense = routes[i].left != 0 && (!kApart || dense.routes(routes[i].condition));
    bins[i] = is_dense ? dense.routing_bin(first_row() + ahead, routes[i].condition, nullptr) : 0;
  });
  for_each_row([&](std::uint32_t i, RowIndex ahead) {
    if (!kApart) return;
    bins[i] = wave.table.routing_bin_apart(first_row() + ahead, routes[i].condition,
                                           wave.level_set(tree, node_at(positions[i])), bins[i]);
  });

  const QuantizedPair* const own_pairs = in_device_memory(tree.pairs) + first_row();
  ListedRows listed;
  for_each_row([&](std::uint32_t i, RowIndex ahead) {
    const Move move = follow_route(routes[i], positions[i], bins[i]);
    if (routes[i].left != 0) own_positions[ahead] = position_after(move, positions[i]);
    listed.nodes[i] = move.listed ? move.node : 0;
    listed.pairs[i] = move.listed ? own_pairs[ahead] : QuantizedPair{};
  });
  return listed;
}

// Returns the first place in the row list of `count` rows that have arrived at `node`.
__device__ __forceinline__ RowIndex reserve(Segment* segments, NodeIndex node, RowIndex count) {
  return place_in_list(node, segments[node].anchor, atomicAdd(&segments[node].size, count), count);
}

__device__ __forceinline__ void list_one_by_one(const TreeScratch& tree, const ListedRows& listed) {
  Segment* const segments = in_device_memory(tree.segments);
  RowIndex* const rows = in_device_memory(tree.listed_rows);
  QuantizedPair* const pairs = in_device_memory(tree.listed_pairs);
  for_each_row([&](std::uint32_t i, RowIndex ahead) {
    if (listed.nodes[i] == 0) return;
    const RowIndex place = reserve(segments, listed.nodes[i], 1);
    rows[place] = first_row() + ahead;
    pairs[place] = listed.pairs[i];
  });
}

// A block's listed rows, sorted by node in shared memory, so that neighbouring threads write to neighbouring
// places. Nodes are numbered among the new ones.
class RowsByNode {
 public:
  // The whole block must call these in order.
  __device__ __forceinline__ void clear(std::uint32_t new_nodes) {
#pragma unroll 1
    for (std::uint32_t node = threadIdx.x; node < new_nodes; node += kRouteThreads) by_node_[node] = 0;
    if (threadIdx.x == 0) size_ = 0;
    __syncthreads();
  }

  __device__ __forceinline__ void sort(const TreeScratch& tree, const ListedRows& listed, NodeIndex first_new,
                                       std::uint32_t new_nodes) {
    RowIndex earlier[kRowsPerThread];
    for_each_row([&](std::uint32_t i, RowIndex) {
      earlier[i] = listed.nodes[i] != 0 ? atomicAdd(&by_node_[listed.nodes[i] - first_new], 1) : 0;
    });
    Segment* const segments = in_device_memory(tree.segments);
    __syncthreads();
#pragma unroll 1
    for (std::uint32_t node = threadIdx.x; node < new_nodes; node += kRouteThreads) {
      const RowIndex count = by_node_[node];
      if (count == 0) continue;
      const RowIndex place = reserve(segments, first_new + node, count);
      const RowIndex start = atomicAdd(&size_, count);
      starts_[node] = start;
      by_node_[node] = place - start;
    }
    __syncthreads();
    for_each_row([&](std::uint32_t i, RowIndex ahead) {
      if (listed.nodes[i] == 0) return;
      const auto node = static_cast<std::uint16_t>(listed.nodes[i] - first_new);
      entries_[starts_[node] + earlier[i]] = {static_cast<std::uint16_t>(threadIdx.x + ahead), node};
      pairs_[starts_[node] + earlier[i]] = listed.pairs[i];
    });
  }

  __device__ __forceinline__ void write(const TreeScratch& tree) const {
    RowIndex* const rows = in_device_memory(tree.listed_rows);
    QuantizedPair* const pairs = in_device_memory(tree.listed_pairs);
    __syncthreads();
#pragma unroll 1
    for (RowIndex i = threadIdx.x; i < size_; i += kRouteThreads) {
      const Entry entry = entries_[i];
      const RowIndex place = by_node_[entry.node] + i;
      rows[place] = block_row() + entry.row;
      pairs[place] = pairs_[i];
    }
  }

 private:
  struct alignas(4) Entry {
    std::uint16_t row;  // within the block
    std::uint16_t node;
  };

  QuantizedPair pairs_[kRowsPerBlock];
  Entry entries_[kRowsPerBlock];
  RowIndex by_node_[kMostCountedNodes];  // a count, and then how far its entries are from their places
  std::uint16_t starts_[kMostCountedNodes];
  RowIndex size_;
};

template <bool kApart>
__global__ void __launch_bounds__(kRouteThreads, 2) route(const Wave wave) {
  __shared__ cub::Uninitialized<RowsByNode> shared;
  follow_earlier_kernels();
  const TreeScratch& tree = wave.tasks[blockIdx.y].scratch;
  const std::uint32_t new_nodes = tree.state->step.new_nodes;
  const NodeIndex first_new = tree.state->first_new();
  if (new_nodes == 0) return;
  RowsByNode& by_node = shared.Alias();
  by_node.clear(lesser(new_nodes, kMostCountedNodes));
  const ListedRows listed = move_rows<kApart>(wave, tree);
  if (new_nodes > kMostCountedNodes) return list_one_by_one(tree, listed);
  by_node.sort(tree, listed, first_new, new_nodes);
  by_node.write(tree);
}

}  // namespace

void CudaBackend::route_rows(const Wave& wave) {
  const Shape shape{{divide_up(wave.table.rows, kRowsPerBlock), wave.trees}, kRouteThreads};
  if (wave.table.has_blocks_apart()) return launch_early<route<true>>(stream_, shape, wave);
  launch_early<route<false>>(stream_, shape, wave);
}

}  // namespace shardboost::cuda
