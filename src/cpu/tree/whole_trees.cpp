#include <algorithm>
#include <numeric>

#include "core/memory/demand.hpp"
#include "core/memory/workspace.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/tree/sparse_lists.hpp"

namespace shardboost::cpu {
namespace {

// One for each tree that grows at a time.
std::vector<TreeMemory> take_tree_memory(Arena& arena, const Capacity& capacity, std::size_t threads) {
  constexpr std::size_t kRowsWorthASlot = 16;
  std::vector<TreeMemory> all(std::min(capacity.trees, threads));
  const std::size_t histogram = NodeHistograms().planned_bytes(capacity);
  // More tiles than a cell has entries would cost more to merge than they save.
  const std::size_t tiles =
      std::min(divide_up(threads, all.size()), capacity.sparse_entries / (capacity.sparse_cells + 1) + 1);
  const std::size_t slots =
      std::min({std::size_t{capacity.step.new_nodes} + 2, capacity.rows / kRowsWorthASlot + 2,
                capacity.backend_histogram_bytes / all.size() / histogram + 2});
  for (TreeMemory& memory : all) {
    memory = {arena.take<Derivatives>(capacity.rows, {}),
              arena.take<WideFormat::Term>(capacity.rows, {}),
              arena.take<RowIndex>(capacity.rows, {}),
              arena.take<RowIndex>(capacity.rows, {}),
              arena.take<NodeRows>(capacity.nodes, {}),
              arena.take<std::byte>(slots * histogram, {}),
              slots * histogram,
              arena.take<std::byte>(tiles * capacity.sparse_cells * SparseLists::kTileCellBytes, {}),
              tiles};
  }
  return all;
}

// A wave of one tree, whose nodes lie where they would if all earlier trees had as many as they can.
Wave wave_of_tree(Wave wave, std::size_t tree, Load* loads) {
  const std::size_t nodes = tree * wave.capacity->nodes;
  wave.trees = 1;
  wave.tasks += tree;
  wave.loads_before = loads;
  wave.exponent_histogram += tree * kExponentWords;
  wave.root_sums += tree;
  wave.grown += nodes;
  wave.grown_levels += nodes * wave.set_room;
  wave.leaf_sums += nodes;
  if (wave.medians == nullptr) return wave;
  wave.medians += nodes;
  wave.digit_weights += nodes * MedianSearch::kDigitValues;
  wave.successor_bids += nodes;
  return wave;
}

// Moves the trees' nodes end to end, and turns each tree's load, which follows its place, into a running
// total.
Load close_gaps(const Wave& wave) {
  Load total = wave.loads_before[0] = {};
  for (std::size_t tree = 0; tree < wave.trees; ++tree) {
    const std::size_t nodes = wave.loads_before[tree + 1].nodes;
    const std::size_t from = tree * wave.capacity->nodes;
    if (from != total.nodes) {
      std::copy_n(wave.grown + from, nodes, wave.grown + total.nodes);
      std::copy_n(wave.grown_levels + from * wave.set_room, nodes * wave.set_room,
                  wave.grown_levels + std::size_t{total.nodes} * wave.set_room);
    }
    total = wave.loads_before[tree + 1] = total + wave.loads_before[tree + 1];
  }
  return total;
}

}  // namespace

std::size_t CpuBackend::scratch_bytes(const Capacity& capacity) const {
  Arena arena;
  take_tree_memory(arena, capacity, threads_);
  return arena.used();
}

std::optional<Load> CpuBackend::grow_whole_trees(const Wave& wave) {
  Arena arena({wave.backend_scratch, wave.capacity->backend_bytes});
  const std::vector<TreeMemory> memory = take_tree_memory(arena, *wave.capacity, threads_);
  // The largest trees start first, so that threads finish together.
  std::vector<std::uint32_t> order(wave.trees);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t tree) {
    const TreeTask& task = wave.tasks[tree];
    return task.max_splits != 0 ? task.max_splits
                                : splits_within_depth(static_cast<int>(std::min(task.max_depth, 64U)));
  });
  parallel_tasks(wave.trees, threads_, [&](std::size_t i, const TaskThreads& threads) {
    const std::size_t own = wave.trees <= memory.size() ? i : threads.worker();
    std::array<Load, 2> loads{};
    const Wave alone = wave_of_tree(wave, order[i], loads.data());
    growers_[own].grow({alone, *alone.tasks, memory[own], threads, workers_});
    wave.loads_before[order[i] + 1] = loads[1];
  });
  return close_gaps(wave);
}

}  // namespace shardboost::cpu
