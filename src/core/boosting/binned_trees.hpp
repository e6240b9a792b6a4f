#pragma once

#include <cstdint>

#include "core/data/sparse_table.hpp"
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
  SparseTable sparse{};  // of that table

  [[nodiscard]] SHARDBOOST_HD double output(const BinnedTable& table, std::uint32_t tree,
                                            RowIndex row) const {
    const BinnedRoot root = roots[tree];
    const BinnedNode* node = nodes + root.first_node;
    while (node->left != 0)
      node = nodes + root.first_node + node->left + (goes_left(table, *node, root.first_level, row) ? 0 : 1);
    return root.scale * node->value;
  }

 private:
  [[nodiscard]] SHARDBOOST_HD bool goes_left(const BinnedTable& table, const BinnedNode& node,
                                             std::uint32_t first_level, RowIndex row) const {
    const SplitCondition condition = node.condition;
    if (sparse.count != 0 && sparse.has(condition.feature))
      return condition.goes_left(sparse.bin(row, condition.feature));
    if (condition.kind != SplitKind::levels)
      return condition.goes_left(table.column_bin(row, condition.feature));
    const std::uint32_t level = table.level(row, table.column_of[condition.feature]);
    if (level == kMissingBin) return condition.missing_left;
    const std::uint16_t* set = levels + first_level + node.first_level;
    const auto place =
        count_leading<std::uint32_t>(condition.bin, [&](std::uint32_t i) { return set[i] < level; });
    return place < condition.bin && set[place] == level;
  }
};

}  // namespace shardboost
