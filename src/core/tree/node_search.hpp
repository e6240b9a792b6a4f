#pragma once

#include <cstdint>

#include "core/tree/wave.hpp"

namespace shardboost {

// One new node's part in the search of one group of features.
struct SearchedNode {
  NodeIndex index = 0;
  const Node* node = nullptr;  // null for a sibling that there is not
  bool splittable = false;
  std::int64_t* kept = nullptr;  // where to keep its histogram, if anywhere

  SearchedNode() = default;
  SHARDBOOST_HD SearchedNode(const Wave& wave, const TreeTask& task, NodeIndex node_index,
                             std::uint32_t group)
      : index(node_index),
        node(task.scratch.nodes + node_index),
        splittable(can_split(task, node->sums.rows, node->depth)),
        kept(kept_part(wave, task, *node, group)) {}

  [[nodiscard]] SHARDBOOST_HD bool may_use(const TreeTask& task, std::uint32_t feature) const {
    return splittable && task.features.has(feature, node->depth, node->path) &&
           task.interactions.allows(task.scratch.nodes, index, feature);
  }

  [[nodiscard]] SHARDBOOST_HD Guard guard(const TreeTask& task) const {
    return task.bounded ? Guard{task.scratch.bounds + index, task.directions} : Guard{};
  }

  [[nodiscard]] SHARDBOOST_HD SplitSearch start_search(const TreeTask& task) const {
    return {task.scratch.state->limits, node->sums, guard(task)};
  }
};

// One group's part of a built histogram, and the one or two nodes that it serves.
struct HistogramSearch {
  const TreeTask* task;
  std::uint32_t group;
  std::uint32_t bins;
  std::int64_t* built;
  const std::int64_t* parent = nullptr;  // null if there is no sibling
  SearchedNode own;
  SearchedNode sibling;

  // `item` counts the step's builds times the groups.
  SHARDBOOST_HD HistogramSearch(const Wave& wave, std::size_t item)
      : group(item % wave.table.dense.groups()), bins(wave.table.dense.bins_in(group)) {
    const auto index = static_cast<std::uint32_t>(item / wave.table.dense.groups());
    const WorkItem work = wave.locate_build(index);
    task = wave.tasks + work.tree;
    built = wave.part(wave.built, index, group);
    const Build build = task->scratch.builds[work.index];
    own = SearchedNode(wave, *task, build.node, group);
    if (build.sibling == 0) return;
    sibling = SearchedNode(wave, *task, build.sibling, group);
    parent = wave.part(task->scratch.slots, sibling.node->slot, group);
  }
};

// One group of a node that is searched straight from its rows.
struct SmallNodeSearch {
  const TreeTask* task;
  std::uint32_t group;
  SearchedNode own;
  const RowIndex* rows;
  const QuantizedPair* pairs;
  RowIndex count;

  // `item` counts the step's small nodes times the groups.
  SHARDBOOST_HD SmallNodeSearch(const Wave& wave, std::size_t item)
      : group(item % wave.table.dense.groups()) {
    const WorkItem work =
        wave.locate_small_node(static_cast<std::uint32_t>(item / wave.table.dense.groups()));
    task = wave.tasks + work.tree;
    own = SearchedNode(wave, *task, task->scratch.small_nodes[work.index], group);
    const Segment segment = task->scratch.segments[own.index];
    rows = task->scratch.listed_rows + segment.begin(own.index);
    pairs = task->scratch.listed_pairs + segment.begin(own.index);
    count = segment.size;
  }
};

}  // namespace shardboost
