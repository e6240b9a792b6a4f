#pragma once

#include <cstdint>
#include <limits>

#include "core/tree/tree_state.hpp"

// Best-first growth splits one leaf at a time, but its order follows from the gains alone. So many leaves can
// be expanded at once, and those that turn out to rank too low are dropped afterwards.
namespace shardboost {

// True if best-first growth would split `a` before `b`. Below their common ancestor, it finishes first the
// path whose weakest split is the stronger.
SHARDBOOST_HD bool precedes(const Node* nodes, bool by_depth, NodeIndex a, NodeIndex b) {
  if (nodes[a].weakest.path != nodes[b].weakest.path) return nodes[b].weakest < nodes[a].weakest;
  Priority weakest_to_a{std::numeric_limits<double>::infinity(), 0};
  Priority weakest_to_b = weakest_to_a;
  while (a != b) {
    if (nodes[a].depth >= nodes[b].depth) {
      weakest_to_a = lesser(weakest_to_a, nodes[a].priority(by_depth));
      a = nodes[a].parent;
    } else {
      weakest_to_b = lesser(weakest_to_b, nodes[b].priority(by_depth));
      b = nodes[b].parent;
    }
  }
  return weakest_to_b < weakest_to_a;
}

// Moves item `i` of the sorted runs [begin, middle) and [middle, end) to its place in their merger.
SHARDBOOST_HD void merge_item(const Node* nodes, bool by_depth, const NodeIndex* from, NodeIndex* to,
                              std::uint32_t begin, std::uint32_t middle, std::uint32_t end, std::uint32_t i) {
  const bool in_first = i < middle;
  const NodeIndex* other = from + (in_first ? middle : begin);
  const std::uint32_t ahead = count_leading(in_first ? end - middle : middle - begin, [&](std::uint32_t j) {
    return precedes(nodes, by_depth, other[j], from[i]);
  });
  to[(in_first ? i : begin + i - middle) + ahead] = from[i];
}

// The expansion queue holds `sorted` nodes in order and then `entrants` in none. Puts them all in order.
template <class Team>
SHARDBOOST_HD void merge_entrants(const Team& team, const TreeScratch& tree, bool by_depth,
                                  std::uint32_t sorted, std::uint32_t entrants) {
  NodeIndex* from = tree.expansion_queue + sorted;
  NodeIndex* to = tree.queue_spare + sorted;
  for (std::uint32_t run = 1; run < entrants; run *= 2) {
    team.for_each(entrants, [&](std::uint32_t i) {
      const std::uint32_t begin = i - i % (2 * run);
      merge_item(tree.nodes, by_depth, from, to, begin, lesser(begin + run, entrants),
                 lesser(begin + 2 * run, entrants), i);
    });
    NodeIndex* const filled = to;
    to = from;
    from = filled;
  }
  const std::uint32_t all = sorted + entrants;
  team.for_each(all, [&](std::uint32_t i) {
    tree.queue_spare[i] = i < sorted ? tree.expansion_queue[i] : from[i - sorted];
  });
  team.for_each(all, [&](std::uint32_t i) {
    merge_item(tree.nodes, by_depth, tree.queue_spare, tree.expansion_queue, 0, sorted, all, i);
  });
}

}  // namespace shardboost
