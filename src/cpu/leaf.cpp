#include <atomic>

#include "core/leaves.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

void add_atomically(std::int64_t& word, std::int64_t amount) {
  std::atomic_ref(word).fetch_add(amount, std::memory_order_relaxed);
}

void raise_atomically(std::int64_t& word, std::int64_t value) {
  const std::atomic_ref shared(word);
  for (std::int64_t seen = shared.load(); seen < value && !shared.compare_exchange_weak(seen, value);) {
  }
}

void add_to_leaf(LeafSums& sums, const LeafSums& terms) {
  add_atomically(sums.gradient, terms.gradient);
  add_atomically(sums.hessian, terms.hessian);
}

}  // namespace

void CpuBackend::sum_leaves(const Wave& wave, std::uint32_t nodes) {
  for_ranges(nodes, [&](std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node) close_node(wave, node);
  });
  for_ranges_of_each(
      wave.trees, wave.table.training_rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
        const BinnedTable table = wave.table;
        const TreeTask task = wave.tasks[tree];
        const TreeState state = *task.scratch.state;
        const Leaves leaves(wave, tree);
        std::vector<LeafSums> own(leaves.nodes < end - begin ? leaves.nodes : 0);
        for (RowIndex row = begin; row < end; ++row) {
          const std::uint32_t position = task.scratch.positions[row];
          if (!in_bag(position)) continue;
          const LeafSums terms = leaf_terms(table, task, state, row);
          if (own.empty()) {
            add_to_leaf(wave.leaf_sums[leaves.of(position)], terms);
          } else {
            own[position] = {own[position].gradient + terms.gradient, own[position].hessian + terms.hessian};
          }
        }
        for (NodeIndex node = 0; node < own.size(); ++node)
          add_to_leaf(wave.leaf_sums[leaves.of(node)], own[node]);
      });
}

void CpuBackend::vote_for_medians(const Wave& wave, int pass) {
  for_ranges_of_each(wave.trees, wave.table.training_rows,
                     [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
                       const TreeTask task = wave.tasks[tree];
                       if (!has_median_leaves(task.objective)) return;
                       const Leaves leaves(wave, tree);
                       for (RowIndex row = begin; row < end; ++row) {
                         vote_for_median(wave, task, leaves, row, pass, add_atomically, raise_atomically);
                       }
                     });
}

void CpuBackend::narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) {
  for_ranges(nodes, [&](std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node) narrow_median(wave, node, pass);
  });
}

void CpuBackend::add_outputs(const Wave& wave, std::uint32_t nodes) {
  for_ranges(nodes, [&](std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node) set_output(wave, node);
  });
  for_ranges_of_each(wave.trees, wave.table.rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const TreeTask task = wave.tasks[tree];
    const Leaves leaves(wave, tree);
    for (RowIndex row = begin; row < end; ++row) add_output(task, leaves, row);
  });
}

}  // namespace shardboost::cpu
