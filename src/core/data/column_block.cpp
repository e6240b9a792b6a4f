#include "core/data/column_block.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace shardboost {

std::vector<ColumnBlock> make_column_blocks(std::span<const std::uint32_t> feature_bins,
                                            std::span<const LevelColumn> categories) {
  std::vector<ColumnKind> kinds(feature_bins.size(), ColumnKind::numbers);
  for (const LevelColumn& category : categories)
    kinds[category.feature] = category.bins <= kMostLevelBins ? ColumnKind::levels : ColumnKind::many_levels;
  std::vector<std::uint32_t> order(feature_bins.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t feature) {
    return std::pair(kinds[feature], -std::int64_t{feature_bins[feature]});
  });

  std::vector<ColumnBlock> blocks;
  std::uint32_t filled = 0;
  for (const std::uint32_t feature : order) {
    if (blocks.empty() || blocks.back().kind != kinds[feature] || filled == blocks.back().columns()) {
      const std::uint32_t first_cell = blocks.empty() ? 0 : blocks.back().first_cell + blocks.back().cells();
      blocks.push_back({.bins = feature_bins[feature], .first_cell = first_cell, .kind = kinds[feature]});
      blocks.back().features.fill(kNoFeature);
      filled = 0;
    }
    blocks.back().features[filled++] = feature;
  }
  return blocks;
}

}  // namespace shardboost
