#pragma once

#include <cstdint>
#include <limits>

#include "core/tree/gradients.hpp"
#include "core/tree/wave.hpp"

// What happens once a wave's trees have their shapes. A node is numbered here among all the wave's nodes.
namespace shardboost {

// Records a node's split or the leaf that it belongs to, and clears its sums.
SHARDBOOST_HD void close_node(const Wave& wave, std::uint32_t node) {
  const WorkItem item = wave.locate_node(node);
  const TreeScratch& tree = wave.tasks[item.tree].scratch;
  const Node& own = tree.nodes[item.index];
  GrownNode grown{.rows = own.sums.rows, .condition = own.split.condition, .leaf = item.index};
  if (own.split.exists()) {
    // The components of a vector tree each hold its whole gain, in true units.
    const double unit = wave.vector_size > 1 ? 1.0 / wave.vector_size : tree.state->unit_gain();
    grown.value = lesser(own.split.gain * unit, std::numeric_limits<double>::max());
    grown.left = tree.routes[item.index].left;
    for (std::uint32_t i = 0; grown.condition.kind == SplitKind::levels && i < grown.condition.bin; ++i)
      wave.grown_levels[std::size_t{node} * wave.set_room + i] = wave.level_set(tree, item.index)[i];
  }
  while (grown.leaf != 0 && !tree.nodes[tree.nodes[grown.leaf].parent].split.exists()) {
    grown.leaf = tree.nodes[grown.leaf].parent;
  }
  wave.grown[node] = grown;
  wave.leaf_sums[node] = {};
  if (wave.medians == nullptr) return;
  wave.medians[node] = {};
  wave.successor_bids[node] = MedianSearch::kNoSuccessor;
  for (int digit = 0; digit < MedianSearch::kDigitValues; ++digit) {
    wave.digit_weights[std::size_t{node} * MedianSearch::kDigitValues + digit] = 0;
  }
}

// One tree's leaves, as its rows see them.
struct Leaves {
  std::uint32_t first_node;
  std::uint32_t nodes;
  const GrownNode* grown;

  SHARDBOOST_HD Leaves(const Wave& wave, std::uint32_t tree)
      : first_node(wave.loads_before[tree].nodes),
        nodes(wave.loads_before[tree + 1].nodes - first_node),
        grown(wave.grown + first_node) {}

  // The leaf, among the wave's nodes, of the tree's own node `node`.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t of(NodeIndex node) const { return first_node + grown[node].leaf; }
};

SHARDBOOST_HD LeafSums leaf_terms(const TreeState& state, const Derivatives& exact) {
  return {static_cast<std::int64_t>(exact.gradient * power_of_two(state.gradient_scale.leaf_exponent)),
          static_cast<std::int64_t>(exact.hessian * power_of_two(state.hessian_scale.leaf_exponent))};
}

SHARDBOOST_HD double median_residual(const TreeTask& task, RowIndex row) {
  return task.labels[row] - task.fitted[row];
}

SHARDBOOST_HD std::int64_t median_weight(const BinnedTable& table, const TreeTask& task, RowIndex row) {
  // These losses' hessians are the weights, as GOSS has amplified them.
  const double weight =
      task.goss.is_on() ? task.stored[row].hessian / task.goss.amplification : table.weight(row);
  return integer_weight(weight * residual_weight(task.loss.objective, task.labels[row]), table.weight_scale);
}

// A row's part in one pass of the search for its leaf's median. The pass after the digits is for bids.
// add(word, amount) and raise(word, amount) must be atomic where threads share a leaf.
template <class Add, class Raise>
SHARDBOOST_HD void vote_for_median(const Wave& wave, const TreeTask& task, const Leaves& leaves, RowIndex row,
                                   int pass, Add add, Raise raise) {
  const std::uint32_t position = task.scratch.positions[row];
  if (!in_bag(position)) return;
  const std::size_t leaf = leaves.of(position);
  const double residual = median_residual(task, row);
  if (pass == MedianSearch::kPasses) {
    const std::int64_t bid = wave.medians[leaf].successor_bid(residual);
    if (bid != MedianSearch::kNoSuccessor) raise(wave.successor_bids[leaf], bid);
  } else if (const int digit = wave.medians[leaf].digit_of(residual, pass); digit >= 0) {
    add(wave.digit_weights[leaf * MedianSearch::kDigitValues + digit], median_weight(wave.table, task, row));
  }
}

// Of a leaf's weight, that lies below the quantile.
SHARDBOOST_HD double median_share(const TreeTask& task) { return lesser(task.loss.shape, 1.0); }

SHARDBOOST_HD void narrow_median(const Wave& wave, std::uint32_t node, int pass) {
  const double share = pass == 0 ? median_share(wave.tasks[wave.locate_node(node).tree]) : 0;
  wave.medians[node].narrow(wave.digit_weights + std::size_t{node} * MedianSearch::kDigitValues, pass, share);
}

// Gives a node the output of its leaf, so that a row finds it from its position at once.
SHARDBOOST_HD void set_output(const Wave& wave, std::uint32_t node) {
  GrownNode& grown = wave.grown[node];
  if (grown.left != 0) return;
  const WorkItem item = wave.locate_node(node);
  const TreeTask& task = wave.tasks[item.tree];
  const TreeState& state = *task.scratch.state;
  const std::uint32_t leaf = node - item.index + grown.leaf;
  const LeafSums sums = wave.leaf_sums[leaf];
  const double gradient =
      static_cast<double>(sums.gradient) * power_of_two(-state.gradient_scale.leaf_exponent);
  grown.cover = static_cast<double>(sums.hessian) * power_of_two(-state.hessian_scale.leaf_exponent);
  double step = has_median_leaves(task.loss.objective) ? wave.medians[leaf].median(wave.successor_bids[leaf])
                                                       : task.limits.newton_step(gradient, grown.cover);
  if (task.bounded) {
    const Node& own = task.scratch.nodes[grown.leaf];
    const LeafBounds& bounds = task.scratch.bounds[grown.leaf];
    if (task.path_smooth != 0)
      step = task.scratch.bounds[own.parent].smoothed(step * state.unit_step(), own.sums.rows) /
             state.unit_step();
    step = clamped(step, bounds.low / state.unit_step(), bounds.high / state.unit_step());
  }
  grown.value = task.learning_rate * clamped(step, -task.largest_step, task.largest_step);
}

SHARDBOOST_HD void add_output(const TreeTask& task, const Leaves& leaves, RowIndex row) {
  const std::uint32_t position = task.scratch.positions[row];
  if (position != kNowhere) task.margins[row] += leaves.grown[node_at(position)].value;
}

}  // namespace shardboost
