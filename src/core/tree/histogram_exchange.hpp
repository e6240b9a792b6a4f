#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/data/bin_layout.hpp"
#include "core/memory/workspace.hpp"

namespace shardboost {

// The bins in the fullest of `parts` parts of a packed histogram of all features.
std::size_t packed_part_bins(const BinLayout& layout, std::uint32_t parts);

// Sums each step's histograms over the ranks in one collective; see packing.hpp. On a lone rank it does
// nothing.
class HistogramExchange {
 public:
  HistogramExchange(Backend& backend, const Workspace& workspace, const BinLayout& layout, int rank);

  // The samples' places must be in host memory.
  void start_wave(const Wave& wave, std::span<const FeatureSample> samples);
  void sum_histograms(const Wave& wave, const Load& load);
  void share_splits(const Wave& wave, const Load& load);

 private:
  void pack_and_sum(const Wave& wave, const Load& load);

  Backend* backend_;
  Packing packing_;
  PackedFeature* features_;  // [tree][feature]
  std::vector<std::uint32_t> feature_bins_;
  std::vector<PackedTree> trees_;
};

}  // namespace shardboost
