#pragma once

#include <cstdint>

#include "core/tree/split.hpp"

namespace shardboost {

struct BinnedNode {
  SplitCondition condition;
  std::uint32_t left = 0;         // within the tree; 0 in a leaf
  std::uint32_t first_level = 0;  // likewise, of the ascending bins that a split of levels lists
  double value = 0;
};

struct BinnedRoot {
  std::uint32_t first_node = 0;
  std::uint32_t first_level = 0;
  double scale = 1;
};

// Finished trees in a backend's memory, with their splits in the bins of the table that they were grown on.
struct BinnedTrees {
  BinnedRoot* roots = nullptr;
  BinnedNode* nodes = nullptr;
  std::uint16_t* levels = nullptr;
  std::uint32_t count = 0;

  [[nodiscard]] SHARDBOOST_HD double output(const BinnedTable& table, std::uint32_t tree,
                                            RowIndex row) const {
    const BinnedRoot root = roots[tree];
    const BinnedNode* node = nodes + root.first_node;
    while (node->left != 0) {
      const bool left = table.goes_left(row, node->condition, levels + root.first_level + node->first_level);
      node = nodes + root.first_node + node->left + (left ? 0 : 1);
    }
    return root.scale * node->value;
  }
};

}  // namespace shardboost
