#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/data/dataset.hpp"

namespace shardboost {

// How one feature's values are divided: bin i + 1 holds those above threshold i - 1 and up to threshold i.
struct FeatureCuts {
  std::vector<double> thresholds;
  std::vector<std::uint32_t> sampled_rows;  // in each bin
  std::optional<std::uint32_t> codes{};     // of a categorical feature, which has no thresholds
};

using Cuts = std::vector<FeatureCuts>;

// Collective. Bins of about equal counts in a sample of the training rows. It uses no labels or weights, and
// equals coarsen(find_cuts(data, kLastBin), max_bin).
Cuts find_cuts(const Dataset& data, int max_bin);

// At most `max_bin` bins per feature, by dropping thresholds.
Cuts coarsen(const Cuts& fine, int max_bin);

}  // namespace shardboost
