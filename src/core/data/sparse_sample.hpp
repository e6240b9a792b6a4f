#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/data/feature_source.hpp"
#include "core/data/sparse_rows.hpp"

namespace shardboost {

// The rows of a CutSample by column, in what their entries take. All of a column's absent cells are one
// value, which weighs what they do together.
class SparseSample {
 public:
  // Collective. `own` and `source` are this rank's sampled rows, as for scan_features(). `weights` are all
  // ranks', or empty if all are 1.
  SparseSample(Communicator& ranks, const MatrixView& own, const FeatureSource* source, double absent,
               std::span<const std::uint32_t> weights);

  [[nodiscard]] std::span<const double> values(std::size_t feature) const {
    return {values_.data() + starts_[feature], values_.data() + ends_[feature]};
  }
  [[nodiscard]] std::span<const std::uint32_t> weights(std::size_t feature) const {
    return {weights_.data() + starts_[feature], weights_.data() + ends_[feature]};
  }
  // Of the feature's values that are 1, if all others are absent.
  [[nodiscard]] std::optional<std::uint32_t> weight_if_all_ones(std::size_t feature) const;

 private:
  double absent_;
  std::vector<std::size_t> starts_;
  std::vector<std::size_t> ends_;
  std::vector<double> values_;
  std::vector<std::uint32_t> weights_;
};

}  // namespace shardboost
