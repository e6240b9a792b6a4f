#include "core/columns/column_slice.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace shardboost {

std::vector<ColumnSlice> make_column_slices(std::span<const std::uint32_t> feature_bins,
                                            std::span<const LevelColumn> categories) {
  std::vector<ColumnKind> kinds(feature_bins.size(), ColumnKind::numbers);
  for (const LevelColumn& category : categories)
    kinds[category.feature] = category.bins <= kMostLevelBins ? ColumnKind::levels : ColumnKind::many_levels;
  std::vector<std::uint32_t> order(feature_bins.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t feature) {
    return std::pair(kinds[feature], -std::int64_t{feature_bins[feature]});
  });

  std::vector<ColumnSlice> slices;
  std::uint32_t filled = 0;
  for (const std::uint32_t feature : order) {
    if (slices.empty() || slices.back().kind != kinds[feature] || filled == slices.back().columns()) {
      const std::uint32_t first_cell = slices.empty() ? 0 : slices.back().first_cell + slices.back().cells();
      slices.push_back({.bins = feature_bins[feature], .first_cell = first_cell, .kind = kinds[feature]});
      slices.back().features.fill(kNoFeature);
      filled = 0;
    }
    slices.back().features[filled++] = feature;
  }
  return slices;
}

}  // namespace shardboost
