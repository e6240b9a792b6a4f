#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/binned_table.hpp"
#include "core/cuts.hpp"

namespace shardboost {

// The room that a table's bins take, at most, if `cuts` are coarsened to `max_bin`.
struct BinLayout {
  std::vector<std::uint32_t> group_starts{0};
  std::size_t thresholds = 0;
  std::uint32_t most_bins = 0;
  std::size_t bin_bytes = 1;

  explicit BinLayout(const Cuts& cuts, std::size_t max_bin = kLastBin) {
    constexpr std::size_t kBinsInByte = 256;
    for (std::size_t first = 0; first < cuts.size(); first += kGroupWidth) {
      std::size_t group_bins = 0;
      for (std::size_t feature = first; feature < std::min(cuts.size(), first + kGroupWidth); ++feature) {
        const std::size_t value_bins = std::min(cuts[feature].sampled_rows.size(), max_bin);
        thresholds += value_bins - 1;
        group_bins = std::max(group_bins, value_bins + 1);
      }
      group_starts.push_back(group_starts.back() + group_bins);
      most_bins = std::max<std::uint32_t>(most_bins, group_bins);
    }
    if (most_bins > kBinsInByte) bin_bytes = 2;
  }

  [[nodiscard]] std::size_t histogram_words(std::size_t planes) const {
    return group_starts.back() * planes * kGroupWidth;
  }
};

}  // namespace shardboost
