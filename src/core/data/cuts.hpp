#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/data/dataset.hpp"

namespace shardboost {

// How one feature's values are divided: bin i + 1 holds those above threshold i - 1 and up to threshold i.
struct FeatureCuts {
  std::vector<double> thresholds;
  std::vector<std::uint32_t> sampled_rows;  // in each bin, as CutSample::weights() counts them
  std::optional<std::uint32_t> codes{};     // of a categorical feature, which has no thresholds
  std::uint32_t ordered_codes = 0;          // of an ordered category, whose codes are cut as numbers are
  bool has_missing = false;                 // in the sample; only find_cuts() sets it
};

using Cuts = std::vector<FeatureCuts>;

inline bool splits_by_sets(const Schema& schema, std::size_t feature, int rules_version) {
  return schema.is_category(feature) && (!schema.types[feature].ordered || rules_version < 2);
}

// Collective. Bins of about equal weight in a sample of the training rows. It uses no labels, and equals
// coarsen(find_cuts(data, kLastBin), max_bin).
Cuts find_cuts(const Dataset& data, int max_bin, int rules_version = kNewestRules);

// At most `max_bin` bins per feature, by dropping thresholds.
Cuts coarsen(const Cuts& fine, int max_bin);

}  // namespace shardboost
