#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/binned_table.hpp"
#include "core/data/cuts.hpp"

namespace shardboost {

// The room that a table's bins take, at most, if `cuts` are coarsened to `max_bin`. The table has the
// `picked` features, or else all.
struct BinLayout {
  std::vector<std::uint32_t> group_starts{0};
  std::vector<std::uint32_t> feature_bins;  // the missing one included
  std::vector<LevelColumn> level_columns;
  std::size_t thresholds = 0;
  std::uint32_t most_bins = 0;
  std::size_t bin_bytes = 1;

  explicit BinLayout(const Cuts& cuts, std::size_t max_bin = kLastBin,
                     std::span<const std::uint32_t> picked = {}) {
    constexpr std::size_t kBinsInByte = 256;
    std::uint32_t group_bins = 0;
    std::uint32_t level_bins = 0;
    const std::size_t features = picked.empty() ? cuts.size() : picked.size();
    for (std::uint32_t feature = 0; feature < features; ++feature) {
      const FeatureCuts& own = cuts[picked.empty() ? feature : picked[feature]];
      const auto value_bins = static_cast<std::uint32_t>(std::min(own.sampled_rows.size(), max_bin));
      thresholds += value_bins - 1;
      group_bins = std::max(group_bins, value_bins + 1);
      feature_bins.push_back(own.codes.value_or(value_bins) + 1);
      if (own.codes) {
        level_columns.push_back({feature, level_bins, feature_bins.back()});
        level_bins += feature_bins.back();
      }
      if ((feature + 1) % kGroupWidth != 0 && feature + 1 != features) continue;
      group_starts.push_back(group_starts.back() + group_bins);
      most_bins = std::max(most_bins, group_bins);
      group_bins = 0;
    }
    if (most_bins > kBinsInByte) bin_bytes = 2;
  }

  [[nodiscard]] std::size_t group_cells() const { return std::size_t{group_starts.back()} * kGroupWidth; }
};

}  // namespace shardboost
