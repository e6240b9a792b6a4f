#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tree/wave.hpp"

// What ranks exchange in a step. Packed histograms hold only the features that their trees sampled, and of
// each only the bins that it has.
namespace shardboost {

struct PackedFeature {
  std::uint32_t first_bin = 0;  // within its part of one packed histogram
  std::uint32_t bins = 0;       // 0 if it is not sent
};

struct PackedTree {
  const PackedFeature* features = nullptr;
  std::size_t build_words = 0;  // in each part
  std::size_t first_word = 0;   // of this step's builds, in each part
};

// With several parts, each rank gets the sums of one, which holds whole groups, and bids its best splits.
struct Packing {
  std::int64_t* words = nullptr;  // [part][tree][build][feature][bin][plane]
  PackedTree* trees = nullptr;
  Split* bids = nullptr;  // [new node][part]
  std::size_t part_words = 0;
  std::uint32_t parts = 1;
  std::uint32_t own_part = 0;
};

enum class Direction : std::uint8_t { out, in };

SHARDBOOST_HD std::uint32_t part_of(std::uint32_t feature, std::uint32_t parts) {
  return feature / kGroupWidth % parts;
}

// Copies cells first, first + stride, ... of one group or categorical feature of one build. `item` counts the
// step's builds times the table's searches.
SHARDBOOST_HD void move_cells(const Wave& wave, const Packing& packing, std::size_t item, Direction direction,
                              std::uint32_t first, std::uint32_t stride) {
  const BinnedTable& table = wave.table;
  const auto build = static_cast<std::uint32_t>(item / table.searches());
  const auto search = static_cast<std::uint32_t>(item % table.searches());
  const bool numeric = search < table.groups();
  const LevelColumn levels =
      numeric ? LevelColumn{search * kGroupWidth} : table.level_columns[search - table.groups()];
  const std::uint32_t part = part_of(levels.feature, packing.parts);
  if (direction == Direction::in && part != packing.own_part) return;

  const WorkItem work = wave.locate_build(build);
  const PackedTree tree = packing.trees[work.tree];
  std::int64_t* packed =
      packing.words + part * packing.part_words + tree.first_word + work.index * tree.build_words;
  std::int64_t* built = wave.part(wave.built, build, lesser(search, table.groups())) +
                        std::size_t{levels.first_bin} * wave.planes;
  const std::uint32_t lanes = numeric ? kGroupWidth : 1;
  const std::uint32_t cells = numeric ? table.bins_in(search) * kGroupWidth : levels.bins;
  for (std::uint32_t i = first; i < cells; i += stride) {
    const std::uint32_t lane = numeric ? i % kGroupWidth : 0;
    const std::uint32_t bin = numeric ? i / kGroupWidth : i;
    const std::uint32_t feature = levels.feature + lane;
    if (feature >= table.features || (numeric && table.is_category(feature))) continue;
    const PackedFeature place = tree.features[feature];
    if (bin >= place.bins) continue;
    for (std::uint32_t plane = 0; plane < wave.planes; ++plane) {
      std::int64_t& here = built[(std::size_t{bin} * wave.planes + plane) * lanes + lane];
      std::int64_t& there = packed[(std::size_t{place.first_bin} + bin) * wave.planes + plane];
      if (direction == Direction::out) {
        there = here;
      } else {
        here = there;
      }
    }
  }
}

// Bids this rank's best split of one of the wave's new nodes, among zeros, or takes in all ranks' bids.
SHARDBOOST_HD void move_bids(const Wave& wave, const Packing& packing, std::uint32_t new_node,
                             Direction direction) {
  const WorkItem work = wave.locate(new_node, [](const Load& load) { return load.new_nodes; });
  const TreeTask& task = wave.tasks[work.tree];
  const NodeIndex index = task.scratch.state->first_new() + work.index;
  const Node& node = task.scratch.nodes[index];
  const bool searched = can_split(task, node.sums.rows, node.depth);
  Split* bids = packing.bids + std::size_t{new_node} * packing.parts;
  for (std::uint32_t part = 0; part < packing.parts; ++part) {
    if (direction == Direction::out) {
      bids[part] = searched && part == packing.own_part
                       ? wave.proposal(task.scratch, index, wave.best_search(task.scratch, index))
                       : Split{};
    } else if (bids[part].exists()) {
      wave.proposal(task.scratch, index, bids[part].condition.feature / kGroupWidth) = bids[part];
    }
  }
}

}  // namespace shardboost
