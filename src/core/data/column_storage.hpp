#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/data/bin_layout.hpp"
#include "core/data/cuts.hpp"
#include "core/memory/demand.hpp"

namespace shardboost {

// When a backend gains by sparse columns. Costs count the cells of a dense column.
struct SparseCosts {
  std::int64_t entry = 16;
  std::int64_t row = 512;  // of having any: their stages, and a faster way to grow trees that is lost
};

// Some rows, divided as the table stores them. It lasts for one call.
struct StoredRows {
  MatrixView dense;                           // the values of the dense features
  std::span<const std::uint64_t> row_ends{};  // in `entries`; empty without sparse columns
  std::span<const std::uint32_t> entries{};
};

// Which features are dense and which are sparse, and the cells of those; see SparseTable. The table numbers
// the dense ones first, categories among them. It changes no model.
class ColumnStorage {
 public:
  // Collective. A column is sparse if that is cheaper, provided that such columns halve the table's cost.
  // With Demand::sparse_share, it is sparse if no more than that share of its rows need entries. One with
  // fewer entries than any leaf needs rows can never be split, and is not stored.
  ColumnStorage(const Dataset& data, const Cuts& cuts, SparseCosts costs, const Demand& demand);

  [[nodiscard]] std::uint32_t features() const { return bins_.empty() ? dense_ : bins_.size(); }
  [[nodiscard]] std::uint32_t dense_features() const { return dense_; }
  [[nodiscard]] std::uint32_t sparse_columns() const { return columns_.empty() ? 0 : columns_.size() - 1; }
  [[nodiscard]] std::uint32_t cells() const { return cell_bins_.size(); }
  [[nodiscard]] std::size_t entries() const { return entries_; }  // of this rank
  [[nodiscard]] std::size_t host_bytes() const;

  // The schema's number for each of the table's features, and then those that are not stored. The
  // lanes that fill the last group have kNone. Empty if all are dense.
  [[nodiscard]] std::span<const std::uint32_t> schema_features() const { return features_; }
  [[nodiscard]] std::uint32_t schema_feature(std::uint32_t feature) const {
    return features_.empty() ? feature : features_[feature];
  }
  // The reverse, for a feature that has several bins.
  [[nodiscard]] std::uint32_t table_feature(std::uint32_t feature) const {
    if (features_.empty()) return feature;
    if (bins_[feature].first == kNone) return bins_[feature].absent;
    const auto first = features_.begin() + std::ptrdiff_t{divide_up(dense_, kGroupWidth)} * kGroupWidth;
    return std::lower_bound(first, first + sparse_columns(), feature) - features_.begin();
  }
  [[nodiscard]] std::uint32_t numbered_features() const {
    return features_.empty() ? dense_ : features_.size();
  }
  // Puts `each` items for every feature of the schema in the table's order.
  template <class T>
  [[nodiscard]] std::vector<T> in_table_order(std::vector<T> items, std::size_t each = 1,
                                              T filler = {}) const {
    if (items.empty() || features_.empty()) return items;
    std::vector<T> ordered(features_.size() * each, filler);
    for (std::size_t i = 0; i < features_.size(); ++i) {
      if (features_[i] != kNone) std::copy_n(&items[features_[i] * each], each, &ordered[i * each]);
    }
    return ordered;
  }
  // Likewise for FeatureSample::places.
  [[nodiscard]] std::vector<std::uint32_t> places(std::vector<std::uint32_t> by_schema) const {
    return by_schema.empty() ? features_ : in_table_order(std::move(by_schema), 1, kNone);
  }

  // By the table's feature, as far as they are stored, the missing one included.
  [[nodiscard]] std::vector<std::uint32_t> feature_bins(const Cuts& cuts) const;
  // Of the dense features.
  [[nodiscard]] BinLayout layout(const Cuts& cuts, std::size_t max_bin = kLastBin) const {
    return BinLayout(cuts, max_bin, schema_features().first(features_.empty() ? 0 : dense_));
  }
  // At the cuts that it was made with, which store() needs too.
  [[nodiscard]] const std::vector<SparseColumn>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::uint16_t>& cell_bins() const { return cell_bins_; }

  // Visits the rows in order, a few megabytes at a time unless they are dense and stay so.
  void store(const LabeledRows& rows, const Cuts& cuts,
             const std::function<void(std::size_t first_row, const StoredRows&)>& visit) const;

 private:
  static constexpr std::uint32_t kNone = ~0U;
  static constexpr std::uint32_t kNotStored = kNone - 1;

  // A sparse feature's bins, numbered end to end with those of the others.
  struct FeatureBins {
    std::uint32_t first = kNone;  // kNone for a dense feature
    std::uint32_t absent = 0;     // for a dense feature, its number in the table
    std::uint32_t zero = 0;       // those of the two most common values, which then need no search
    std::uint32_t one = 0;
  };

  class RowReader;

  std::vector<std::uint16_t> count_entries(const Dataset& data, const Cuts& cuts, std::uint16_t enough);
  void number_cells(const Dataset& data, const Cuts& cuts, std::uint16_t enough);
  void turn_into_cells(std::vector<std::uint32_t>& bins, std::span<std::uint64_t> rows) const;
  template <class Value>
  void store_run(const MatrixView& run, const Cuts& cuts,
                 const std::function<void(std::size_t, const StoredRows&)>& visit) const;

  std::uint32_t dense_ = 0;
  std::vector<std::uint32_t> features_;
  std::vector<FeatureBins> bins_;       // by the schema's feature; empty if all are dense
  std::vector<std::uint32_t> cell_of_;  // by bin; kNone if no row is in it, or kNotStored
  std::vector<SparseColumn> columns_;
  std::vector<std::uint16_t> cell_bins_;
  std::size_t entries_ = 0;
};

}  // namespace shardboost
