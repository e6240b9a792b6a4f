#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/columns/column_block.hpp"
#include "shardboost/matrix.hpp"

// Numeric columns with a bin for every row, in groups of kGroupWidth. Every table has this block.
namespace shardboost {

// Its part of a histogram comes first, and is [group][bin][plane][lane].
struct DenseTable {
  void* bins = nullptr;     // [group][row][kGroupWidth]; lanes without a number hold kMissingBin
  void* columns = nullptr;  // [feature][row]; an optional copy that makes routing rows cheaper
  const std::uint32_t* group_starts = nullptr;  // the bins of all earlier groups; one per group, and the end
  const std::uint32_t* feature_bins = nullptr;  // as in BinnedTable
  const std::uint32_t* vacancies = nullptr;     // by feature, kNoColumn unless it is vacant; or null
  // Not last: alone in a word, it and its padding can pass for a pointer in the tests of several GPUs.
  bool two_byte = false;
  RowIndex rows = 0;
  std::uint32_t features = 0;
  std::uint32_t most_bins = 0;  // in any group
  std::uint32_t all_bins = 0;   // the end of group_starts

  [[nodiscard]] SHARDBOOST_HD std::uint32_t groups() const { return divide_up(features, kGroupWidth); }
  [[nodiscard]] SHARDBOOST_HD bool empty() const { return features == 0; }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t searches() const { return groups(); }

  // Whether the feature only has its number here, and its values in another block.
  [[nodiscard]] SHARDBOOST_HD bool is_vacant(std::uint32_t feature) const {
    return vacancies != nullptr && vacancies[feature] != kNoColumn;
  }

  [[nodiscard]] SHARDBOOST_HD bool routes(const SplitCondition& condition) const {
    return condition.kind == SplitKind::threshold && condition.feature < features;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t routing_bin(RowIndex row, const SplitCondition& condition,
                                                        const std::uint16_t* /*set*/) const {
    return column_bin(row, condition.feature);
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t histogram_columns() const { return groups() * kGroupWidth; }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t places() const { return all_bins * kGroupWidth; }

  [[nodiscard]] SHARDBOOST_HD HistogramColumn histogram_column(std::uint32_t feature,
                                                               std::uint32_t planes) const {
    const std::size_t first_row = group_starts[feature / kGroupWidth];
    return {.feature = feature,
            .cells = feature < features && !is_vacant(feature) ? feature_bins[feature] : 0,
            .first_word = first_row * planes * kGroupWidth + feature % kGroupWidth,
            .planes = planes,
            .lanes = kGroupWidth};
  }

  [[nodiscard]] SHARDBOOST_HD ColumnPlace locate(std::uint32_t place, std::uint32_t planes) const {
    const std::uint32_t row = place / kGroupWidth;
    const std::uint32_t group =
        count_leading(groups(), [&](std::uint32_t i) { return group_starts[i + 1] <= row; });
    return {histogram_column(group * kGroupWidth + place % kGroupWidth, planes), row - group_starts[group]};
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t bins_in(std::uint32_t group) const {
    return group_starts[group + 1] - group_starts[group];
  }

  [[nodiscard]] std::size_t group_bytes() const {
    return std::size_t{rows} * kGroupWidth * (two_byte ? 2 : 1);
  }

  // A view from which the histograms of only these groups are added up, each in its usual place.
  [[nodiscard]] DenseTable only_groups(std::uint32_t first, std::uint32_t count) const {
    DenseTable part = *this;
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

class DenseKernels {
 public:
  // Through BinnedTable::take_value(), so one upload serves the vacant lanes' block too.
  virtual void bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host,
                        CutsView cuts) = 0;
  virtual void coarsen(const DenseTable& table, const DenseTable& fine, CutsView cuts) = 0;
  virtual void copy_columns(const DenseTable& table) = 0;

  virtual void build_groups(const Wave& wave, const Load& load) = 0;
  virtual void search_groups(const Wave& wave, const Load& load) = 0;
  // Does both in one pass if that is faster, or else returns false. Only for a lone rank, without vector
  // leaves.
  virtual bool build_and_search_groups(const Wave& /*wave*/, const Load& /*load*/) { return false; }

 protected:
  ~DenseKernels() = default;
};

void size_dense_block(Capacity& capacity, const BlockSource& source);
std::unique_ptr<ColumnBlock> take_dense_block(const TableArenas& arenas, const Capacity& capacity);

}  // namespace shardboost
