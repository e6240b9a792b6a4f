#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tree/wave.hpp"

// One view of a histogram's dense, categorical and sparse parts, for a search that treats them alike.
namespace shardboost {

// Some of a column's rows: those in its first cells, and perhaps those that have no entry.
struct LeadingCells {
  std::uint32_t cells = 0;
  bool with_absent = false;
};

// Where one column's cells lie, by ascending bin. Each level of a category is a column of one cell.
struct HistogramColumn {
  std::uint32_t feature = 0;
  std::uint32_t cells = 0;
  std::size_t first_word = 0;
  std::uint32_t planes = 0;
  std::uint32_t lanes = 1;
  std::uint32_t level = kNoBin;
  std::uint32_t absent_bin = kNoBin;
  const std::uint16_t* cell_bins = nullptr;  // null unless it is sparse

  [[nodiscard]] SHARDBOOST_HD bool is_level() const { return level != kNoBin; }

  [[nodiscard]] SHARDBOOST_HD Sums read(const std::int64_t* histogram, std::uint32_t cell) const {
    return read_cell(histogram + word_of(cell), planes, lanes);
  }

  SHARDBOOST_HD void write(std::int64_t* histogram, std::uint32_t cell, const Sums& sums) const {
    write_cell(histogram + word_of(cell), planes, sums, lanes);
  }

  // After a sparse column's last cell comes its absent bin.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t bin_at(std::uint32_t place) const {
    if (cell_bins == nullptr) return place;
    return place < cells ? cell_bins[place] : absent_bin;
  }

  [[nodiscard]] SHARDBOOST_HD LeadingCells up_to(std::uint32_t bin) const {
    if (cell_bins == nullptr) return {lesser(bin + 1, cells)};
    return {count_leading(cells, [&](std::uint32_t i) { return cell_bins[i] <= bin; }), absent_bin <= bin};
  }

  // From a histogram of running sums, of a node whose rows sum to `total`.
  [[nodiscard]] SHARDBOOST_HD Sums sum(const std::int64_t* running, LeadingCells rows,
                                       const Sums& total) const {
    const Sums stored = rows.cells != 0 ? read(running, rows.cells - 1) : Sums{};
    return rows.with_absent ? stored + total - read(running, cells - 1) : stored;
  }

 private:
  [[nodiscard]] SHARDBOOST_HD std::size_t word_of(std::uint32_t cell) const {
    return first_word + std::size_t{cell} * planes * lanes;
  }
};

struct ColumnPlace {
  HistogramColumn column;
  std::uint32_t place = 0;  // see HistogramColumn::bin_at()
};

// Numbers a wave's columns, and the places of all of them end to end. Neighbours are neighbours in memory.
class HistogramColumns {
 public:
  SHARDBOOST_HD explicit HistogramColumns(const Wave& wave)
      : wave_(wave),
        dense_columns_(wave.table.groups() * kGroupWidth),
        dense_cells_(wave.histogram_words / wave.planes - wave.table.level_bins - wave.sparse.cells) {}

  [[nodiscard]] SHARDBOOST_HD std::uint32_t count() const {
    return dense_columns_ + wave_.table.level_bins + wave_.sparse.count;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t places() const {
    return dense_cells_ + wave_.table.level_bins + wave_.sparse.cells + wave_.sparse.count;
  }

  [[nodiscard]] SHARDBOOST_HD HistogramColumn operator[](std::uint32_t column) const {
    if (column < dense_columns_) return dense(column);
    column -= dense_columns_;
    return column < wave_.table.level_bins ? level(column) : sparse(column - wave_.table.level_bins);
  }

  [[nodiscard]] SHARDBOOST_HD ColumnPlace locate(std::uint32_t place) const {
    const BinnedTable& table = wave_.table;
    if (place < dense_cells_) {
      const std::uint32_t row = place / kGroupWidth;
      const std::uint32_t group =
          count_leading(table.groups(), [&](std::uint32_t i) { return table.group_starts[i + 1] <= row; });
      return {dense(group * kGroupWidth + place % kGroupWidth), row - table.group_starts[group]};
    }
    place -= dense_cells_;
    if (place < table.level_bins) return {level(place), 0};
    place -= table.level_bins;
    const auto start = [&](std::uint32_t column) { return wave_.sparse.columns[column].first_cell + column; };
    const std::uint32_t column =
        count_leading(wave_.sparse.count, [&](std::uint32_t i) { return start(i + 1) <= place; });
    return {sparse(column), place - start(column)};
  }

  // `bin` counts those of all categorical features.
  [[nodiscard]] SHARDBOOST_HD HistogramColumn level(std::uint32_t bin) const {
    const LevelColumn* columns = wave_.table.level_columns;
    const LevelColumn own = columns[count_leading(
        wave_.table.level_count - 1, [&](std::uint32_t i) { return columns[i + 1].first_bin <= bin; })];
    return {.feature = own.feature,
            .cells = 1,
            .first_word = (std::size_t{dense_cells_} + bin) * wave_.planes,
            .planes = wave_.planes,
            .level = bin - own.first_bin};
  }

 private:
  // A lane that holds no numeric feature has no cells.
  [[nodiscard]] SHARDBOOST_HD HistogramColumn dense(std::uint32_t feature) const {
    const BinnedTable& table = wave_.table;
    const std::size_t first_row = table.group_starts[feature / kGroupWidth];
    return {
        .feature = feature,
        .cells = feature < table.features && !table.is_category(feature) ? table.feature_bins[feature] : 0,
        .first_word = first_row * wave_.planes * kGroupWidth + feature % kGroupWidth,
        .planes = wave_.planes,
        .lanes = kGroupWidth};
  }

  [[nodiscard]] SHARDBOOST_HD HistogramColumn sparse(std::uint32_t column) const {
    const SparseColumn* own = wave_.sparse.columns + column;
    return {
        .feature = wave_.sparse.first_feature + column,
        .cells = own[1].first_cell - own->first_cell,
        .first_word = (std::size_t{dense_cells_} + wave_.table.level_bins + own->first_cell) * wave_.planes,
        .planes = wave_.planes,
        .absent_bin = own->absent_bin,
        .cell_bins = wave_.sparse.cell_bins + own->first_cell};
  }

  const Wave& wave_;
  std::uint32_t dense_columns_;
  std::uint32_t dense_cells_;
};

}  // namespace shardboost
