#pragma once

#include <cstddef>
#include <cstdint>

#include "core/data/role.hpp"
#include "core/util/portable.hpp"

namespace shardboost {

using RowIndex = std::uint32_t;  // within one rank

// Features are stored in groups as wide as a warp, so that its lanes add into different memory banks.
inline constexpr std::uint32_t kGroupWidth = 32;
inline constexpr std::uint32_t kMissingBin = 0;  // values have bins 1 to max_bin
inline constexpr std::uint32_t kLastBin = 65535;
inline constexpr std::uint32_t kNoBin = ~0U;

// Every feature's ascending thresholds, end to end.
struct CutsView {
  const double* thresholds = nullptr;
  const std::size_t* starts = nullptr;  // one per feature, and the end

  [[nodiscard]] SHARDBOOST_HD std::uint32_t bin_of(std::uint32_t feature, double value) const {
    if (value != value) return kMissingBin;
    const double* own = thresholds + starts[feature];
    const auto count = static_cast<std::uint32_t>(starts[feature + 1] - starts[feature]);
    return 1 + count_leading(count, [=](std::uint32_t i) { return own[i] < value; });
  }

  // For thresholds that are the numbers of a finer table's bins.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t coarser_bin(std::uint32_t feature, std::uint32_t fine_bin) const {
    return fine_bin == kMissingBin ? kMissingBin : bin_of(feature, fine_bin);
  }
};

struct RowRange {
  RowIndex begin = 0;
  RowIndex end = 0;
};

// A categorical feature. Its bins are stored apart from the groups, since it may have many more than they do.
struct LevelColumn {
  std::uint32_t feature = 0;
  std::uint32_t first_bin = 0;  // the bins of all earlier categorical features
  std::uint32_t bins = 0;
};

inline constexpr std::uint32_t kNoColumn = ~0U;

// One rank's rows in a backend's memory: the training rows, then the validation rows.
struct BinnedTable {
  void* bins = nullptr;     // [group][row][kGroupWidth]; lanes past the last feature hold kMissingBin
  void* columns = nullptr;  // [feature][row]; an optional copy that makes routing rows cheaper
  const std::uint32_t* group_starts = nullptr;  // the bins of all earlier groups; one per group, and the end
  const std::uint32_t* feature_bins = nullptr;  // by feature, the missing one included
  const double* labels = nullptr;               // [column][row]
  const double* weights = nullptr;              // null if all are 1
  const RowRange* queries = nullptr;            // by row, its query's rows; null if there are none
  // These are null without categorical features, whose lanes in `bins` hold kMissingBin.
  std::uint16_t* levels = nullptr;  // [row][column]
  const LevelColumn* level_columns = nullptr;
  const std::uint32_t* column_of = nullptr;  // by feature
  std::uint32_t level_count = 0;             // of columns
  std::uint32_t level_bins = 0;              // in all of them
  RowIndex rows = 0;
  RowIndex training_rows = 0;
  std::uint32_t features = 0;
  std::uint32_t most_bins = 0;  // in any group
  bool two_byte = false;
  std::int64_t first_row = 0;   // the number of row 0 among all ranks' training rows
  std::int64_t total_rows = 0;  // all ranks' training rows
  double weight_scale = 1;      // for integer_weight(), of the training rows

  [[nodiscard]] SHARDBOOST_HD std::uint32_t groups() const { return divide_up(features, kGroupWidth); }

  // A node's best split is sought in each group, and then in each categorical feature.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t searches() const { return groups() + level_count; }

  [[nodiscard]] SHARDBOOST_HD bool is_category(std::uint32_t feature) const {
    return column_of != nullptr && column_of[feature] != kNoColumn;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint16_t& level(RowIndex row, std::uint32_t column) const {
    return levels[std::size_t{row} * level_count + column];
  }

  // Returns the value's bin in its group, and files it under its level if it has one.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t take_value(RowIndex row, std::uint32_t feature, double value,
                                                       const CutsView& cuts) const {
    if (!is_category(feature)) return cuts.bin_of(feature, value);
    const bool in_range = value >= 0 && value < level_columns[column_of[feature]].bins - 1;
    const auto code = static_cast<std::uint32_t>(in_range ? value : 0);
    level(row, column_of[feature]) =
        static_cast<std::uint16_t>(in_range && code == value ? code + 1 : kMissingBin);
    return kMissingBin;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t bins_in(std::uint32_t group) const {
    return group_starts[group + 1] - group_starts[group];
  }

  [[nodiscard]] std::size_t group_bytes() const {
    return std::size_t{rows} * kGroupWidth * (two_byte ? 2 : 1);
  }

  // A view from which the histograms of only these groups are added up, each in its usual place.
  [[nodiscard]] BinnedTable only_groups(std::uint32_t first, std::uint32_t count) const {
    BinnedTable part = *this;
    part.bins = static_cast<std::byte*>(bins) + first * group_bytes();
    part.group_starts += first;
    part.feature_bins += std::size_t{first} * kGroupWidth;
    part.features = lesser(count * kGroupWidth, features - first * kGroupWidth);
    return part;
  }

  [[nodiscard]] SHARDBOOST_HD std::size_t cell(RowIndex row, std::uint32_t feature) const {
    return (std::size_t{feature / kGroupWidth} * rows + row) * kGroupWidth + feature % kGroupWidth;
  }

  [[nodiscard]] SHARDBOOST_HD std::size_t column_cell(RowIndex row, std::uint32_t feature) const {
    return std::size_t{feature} * rows + row;
  }

  // For reading across a row.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t bin(RowIndex row, std::uint32_t feature) const {
    return read(bins, cell(row, feature));
  }

  // For reading one feature of many rows.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t column_bin(RowIndex row, std::uint32_t feature) const {
    return columns != nullptr ? read(columns, column_cell(row, feature)) : bin(row, feature);
  }

  SHARDBOOST_HD void set_bin(RowIndex row, std::uint32_t feature, std::uint32_t value) const {
    write(bins, cell(row, feature), value);
  }

  SHARDBOOST_HD void copy_to_column(RowIndex row, std::uint32_t feature) const {
    write(columns, column_cell(row, feature), bin(row, feature));
  }

  [[nodiscard]] SHARDBOOST_HD double weight(std::size_t row) const {
    return weights != nullptr ? weights[row] : 1;
  }

  // Null `roles` train on every training row and hold out the validation rows.
  [[nodiscard]] SHARDBOOST_HD Role role(const Role* roles, RowIndex row) const {
    if (roles == nullptr) return row < training_rows ? Role::train : Role::held_out;
    return row < training_rows ? roles[row] : Role::unused;
  }

 private:
  [[nodiscard]] SHARDBOOST_HD std::uint32_t read(const void* cells, std::size_t index) const {
    return two_byte ? static_cast<const std::uint16_t*>(cells)[index]
                    : static_cast<const std::uint8_t*>(cells)[index];
  }

  SHARDBOOST_HD void write(void* cells, std::size_t index, std::uint32_t value) const {
    if (two_byte) {
      static_cast<std::uint16_t*>(cells)[index] = static_cast<std::uint16_t>(value);
    } else {
      static_cast<std::uint8_t*>(cells)[index] = static_cast<std::uint8_t>(value);
    }
  }
};

// Medians and AUC add weights as integers, which is exact in any order.
SHARDBOOST_HD std::int64_t integer_weight(double weight, double weight_scale) {
  return greater<std::int64_t>(static_cast<std::int64_t>(weight * weight_scale), 1);
}

}  // namespace shardboost
