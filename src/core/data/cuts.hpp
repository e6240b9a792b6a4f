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
  double missing_share = 0;                 // likewise, of a number
};

// By feature. Those of a wide sparse table are mostly alike, and then share theirs.
struct Cuts {
  std::vector<FeatureCuts> distinct;
  std::vector<std::uint32_t> places;  // in `distinct`, by feature

  [[nodiscard]] std::size_t size() const { return places.size(); }
  [[nodiscard]] const FeatureCuts& operator[](std::size_t feature) const { return distinct[places[feature]]; }

  void append(const Cuts& more) {
    for (const std::uint32_t place : more.places) places.push_back(distinct.size() + place);
    distinct.insert(distinct.end(), more.distinct.begin(), more.distinct.end());
  }
};

inline bool splits_by_sets(const Schema& schema, std::size_t feature, int rules_version) {
  return schema.is_category(feature) && (!schema.types[feature].ordered || rules_version < 2);
}

inline constexpr std::size_t kWholeSample = ~std::size_t{0};

// Collective. Bins of about equal weight in a sample of the training rows, and one for each value of a column
// with few. It uses no labels, and equals coarsen(find_cuts(data, kLastBin), max_bin). Rows that are not at
// hand are fetched again for each `sample_bytes` of the sample.
Cuts find_cuts(const Dataset& data, int max_bin, int rules_version = kNewestRules,
               std::size_t sample_bytes = kWholeSample);

// At most `max_bin` bins per feature, by dropping thresholds.
Cuts coarsen(const Cuts& fine, int max_bin);

}  // namespace shardboost
