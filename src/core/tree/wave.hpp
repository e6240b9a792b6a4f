#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tree/median.hpp"
#include "core/tree/tree_rules.hpp"

namespace shardboost {

struct Capacity;

// What the exponent histogram counts derivatives by: their exponents, or a digit of their size for GOSS.
enum class ExponentKey : std::uint8_t { exponent, first_digit, second_digit };

// The passes that prepare stored derivatives, in order; see gradients.hpp.
enum class RowPass : std::uint8_t { start, thin };

// What one tree may do in a step. Work beyond it waits for a later step, which changes no result.
struct StepLimits {
  std::uint32_t new_nodes = 0;
  std::uint32_t builds = 0;
  std::uint32_t slots = 0;
  std::uint32_t small_rows = 0;     // a node with no more rows than this needs no histogram
  std::int64_t build_overhead = 0;  // what a build costs besides its rows, in rows
};

// A leaf's derivatives, at the trees' leaf scales.
struct LeafSums {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
};

// A node of a finished tree, in the order of growth, as the host reads it.
struct GrownNode {
  double value = 0;  // a leaf's output, or a split's gain
  double cover = 0;
  std::int64_t rows = 0;
  SplitCondition condition;
  NodeIndex left = 0;
  NodeIndex leaf = 0;  // itself, or the ancestor at which the guess that made it was dropped
};

// One item of a step's work.
struct WorkItem {
  std::uint32_t tree = 0;
  std::uint32_t index = 0;  // within the tree
};

// Trees that grow together, step by step. Whatever ranks must sum lies end to end, for one collective.
struct Wave {
  BinnedTable table;
  std::uint32_t trees = 0;
  std::uint32_t vector_size = 1;  // of these in a row are one tree with vector leaves
  std::uint32_t planes = 0;
  std::uint32_t set_room = 0;  // the length of the array for each level set
  bool bounded = false;        // whether any tree is, or has extra_trees
  std::size_t histogram_words = 0;
  StepLimits limits;
  TreeTask* tasks = nullptr;                   // by tree
  Load* loads_before = nullptr;                // by tree, and the total
  std::int64_t* exponent_histogram = nullptr;  // [tree][kExponentWords]
  Sums* root_sums = nullptr;
  std::int64_t* built = nullptr;         // this step's histograms; zero between steps
  std::byte* backend_scratch = nullptr;  // see Backend::scratch_bytes(); it starts with any contents
  const Capacity* capacity = nullptr;    // on the host
  // By node, the trees' nodes end to end:
  GrownNode* grown = nullptr;
  std::uint16_t* grown_levels = nullptr;
  LeafSums* leaf_sums = nullptr;
  MedianSearch* medians = nullptr;
  std::int64_t* digit_weights = nullptr;  // [node][MedianSearch::kDigitValues]
  std::int64_t* successor_bids = nullptr;
  Split* sparse_splits = nullptr;   // two for each share of a step's search; see sparse_search.hpp
  double* vector_scores = nullptr;  // [node][candidate]; see vector_search.hpp

  // Finds the tree that owns item `index` of those that `kind` counts.
  template <class Kind>
  [[nodiscard]] SHARDBOOST_HD WorkItem locate(std::uint32_t index, Kind kind) const {
    const auto tree =
        count_leading(trees - 1, [&](std::uint32_t i) { return kind(loads_before[i + 1]) <= index; });
    return {tree, index - kind(loads_before[tree])};
  }
  [[nodiscard]] SHARDBOOST_HD WorkItem locate_build(std::uint32_t index) const {
    return locate(index, [](const Load& load) { return load.builds; });
  }
  [[nodiscard]] SHARDBOOST_HD WorkItem locate_small_node(std::uint32_t index) const {
    return locate(index, [](const Load& load) { return load.small_nodes; });
  }
  [[nodiscard]] SHARDBOOST_HD WorkItem locate_node(std::uint32_t index) const {
    return locate(index, [](const Load& load) { return load.nodes; });
  }

  // A tree that has diverged has no rows, and then the other components of its vector may not grow either.
  [[nodiscard]] SHARDBOOST_HD Sums root_of(std::uint32_t tree) const {
    for (std::uint32_t i = 0; i < vector_size; ++i) {
      if (root_sums[tree - tree % vector_size + i].rows == 0) return {};
    }
    return root_sums[tree];
  }

  [[nodiscard]] SHARDBOOST_HD std::int64_t* exponents_of(std::uint32_t tree) const {
    return exponent_histogram + std::size_t{tree} * kExponentWords;
  }

  // One group's part of histogram `index` of `histograms`. That of group 0 begins the histogram.
  [[nodiscard]] SHARDBOOST_HD std::int64_t* part(std::int64_t* histograms, std::uint32_t index,
                                                 std::uint32_t group) const {
    return histograms + index * histogram_words +
           std::size_t{table.dense.group_starts[group]} * planes * kGroupWidth;
  }

  // The part of a block that lies apart from the groups.
  template <class Block>
  [[nodiscard]] SHARDBOOST_HD std::int64_t* part(std::int64_t* histogram, const Block& block) const {
    return histogram + block.cells_before * planes;
  }

  [[nodiscard]] SHARDBOOST_HD Split& proposal(const TreeScratch& scratch, NodeIndex node,
                                              std::uint32_t search) const {
    return scratch.proposals[std::size_t{node - scratch.state->first_new()} * table.searches() + search];
  }

  // The one that made the best proposal for a new node. The first wins a tie.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t best_search(const TreeScratch& scratch, NodeIndex node) const {
    const Split* proposals = &proposal(scratch, node, 0);
    std::uint32_t winner = 0;
    double most = 0;
    for (std::uint32_t search = 0; search < table.searches(); ++search) {
      if (proposals[search].gain > most) winner = search;
      most = greater(most, proposals[search].gain);
    }
    return winner;
  }

  // The search that proposes splits of a categorical column.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t level_search(std::uint32_t column) const {
    return table.dense.searches() + column;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint16_t* proposed_levels(const TreeScratch& scratch, NodeIndex node,
                                                             std::uint32_t search) const {
    const std::size_t first = std::size_t{node - scratch.state->first_new()} * table.levels.count;
    return scratch.proposed_levels + (first + (search - level_search(0))) * set_room;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint16_t* level_set(const TreeScratch& scratch, NodeIndex node) const {
    return scratch.level_sets + std::size_t{node} * set_room;
  }
};

SHARDBOOST_HD bool can_split(const TreeTask& task, std::int64_t rows, std::uint32_t depth) {
  return depth < task.max_depth && rows >= 2 * task.limits.min_rows;
}

SHARDBOOST_HD bool needs_histogram(const Wave& wave, const TreeTask& task, std::int64_t rows,
                                   std::uint32_t depth) {
  return can_split(task, rows, depth) && rows > wave.limits.small_rows;
}

// True if a child's histogram might come from this node's by subtraction.
SHARDBOOST_HD bool worth_a_slot(const Wave& wave, const TreeTask& task, std::int64_t rows,
                                std::uint32_t depth) {
  return needs_histogram(wave, task, rows - task.limits.min_rows, depth + 1);
}

// Under a monotone split, every leaf on one side stays below the middle of the two steps, and the others
// above.
SHARDBOOST_HD void bound_children(const TreeTask& task, NodeIndex index, NodeIndex left) {
  const TreeScratch& tree = task.scratch;
  const LeafBounds bounds = tree.bounds[index];
  tree.bounds[left] = tree.bounds[left + 1] = bounds;
  for (NodeIndex child = left; child <= left + 1; ++child)
    tree.bounds[child].anchor = bounds.step(tree.state->limits, tree.nodes[child].sums);
  const int direction = Guard{nullptr, task.directions}.direction(tree.nodes[index].split.condition.feature);
  if (direction == 0) return;
  const double middle = (tree.bounds[left].anchor + tree.bounds[left + 1].anchor) / 2;
  tree.bounds[direction > 0 ? left : left + 1].high = middle;
  tree.bounds[direction > 0 ? left + 1 : left].low = middle;
}

SHARDBOOST_HD void bound_root(const TreeTask& task) {
  const double largest = task.largest_step * task.scratch.state->unit_step();
  const double own =
      LeafBounds{-largest, largest}.step(task.scratch.state->limits, task.scratch.nodes[0].sums);
  task.scratch.bounds[0] = {-largest, largest, own, task.path_smooth};
}

// Where one group's part of a new node's histogram is to be kept, or null.
SHARDBOOST_HD std::int64_t* kept_part(const Wave& wave, const TreeTask& task, const Node& node,
                                      std::uint32_t group) {
  if (node.slot == kNoSlot || !worth_a_slot(wave, task, node.sums.rows, node.depth)) return nullptr;
  return wave.part(task.scratch.slots, node.slot, group);
}

}  // namespace shardboost
